#include "lib/module/ExpressionWriter.h"

#include <algorithm>
#include <fmt/format.h>

namespace graphc {

using runtime::Expression;
using runtime::Symbol;
using Op = Expression::Op;

/// The left operand waits on the runtime's short stack while the right one is
/// computed, so a long one goes first where the order is free.
static Expression combine(Op op, Expression lhs, Expression rhs) {
  if (op != Op::FloorDiv && op != Op::Mod &&
      rhs.steps.size() > std::max(lhs.steps.size(), Expression::kMaxDepth))
    std::swap(lhs, rhs);
  return Expression::binary(op, std::move(lhs), rhs);
}

void ExpressionWriter::declare(const Dim &extent) {
  const DimAtom *symbol = extent.asSymbol();
  if (symbol && std::ranges::count(declared, symbol->name, &Symbol::name) == 0)
    declared.push_back({symbol->name, symbol->range.lo, symbol->range.hi});
}

Expression ExpressionWriter::writeSymbol(const DimAtom &symbol) {
  auto found = std::ranges::find(declared, symbol.name, &Symbol::name);
  bool known = found != declared.end();
  // Code that assumed a narrower range than the runtime checks would be wrong.
  if (known && symbol.range.lo <= found->lo && found->hi <= symbol.range.hi)
    return Expression::symbol(found - declared.begin());
  if (firstProblem.empty())
    firstProblem =
        known
            ? fmt::format("the symbol \"{}\" has two ranges, {}..{} and {}..{}",
                          symbol.name, found->lo, found->hi, symbol.range.lo,
                          symbol.range.hi)
            : fmt::format("the symbol \"{0}\" is not by itself an extent of "
                          "any input, so a run could not find its value; fix "
                          "it with --dim {0}=N",
                          symbol.name);
  return {};
}

Expression ExpressionWriter::write(const DimAtom &atom) {
  auto binary = [&](Op op) {
    Expression lhs = write(atom.lhs);
    return combine(op, std::move(lhs), write(atom.rhs));
  };
  switch (atom.kind) {
  case DimAtom::Kind::FloorDiv:
    return binary(Op::FloorDiv);
  case DimAtom::Kind::Mod:
    return binary(Op::Mod);
  case DimAtom::Kind::Min:
    return binary(Op::Min);
  case DimAtom::Kind::Max:
    return binary(Op::Max);
  case DimAtom::Kind::Symbol:
    break;
  }
  return writeSymbol(atom);
}

Expression ExpressionWriter::write(const DimTerm &term) {
  Expression result = write(*term.factors.front());
  for (const DimAtomRef &factor : llvm::drop_begin(term.factors))
    result = combine(Op::Mul, std::move(result), write(*factor));
  if (term.coefficient == 1)
    return result;
  return combine(Op::Mul, std::move(result),
                 Expression::constant(term.coefficient));
}

Expression ExpressionWriter::write(const Dim &dim) {
  Expression constant = Expression::constant(dim.constantTerm());
  if (dim.isConstant())
    return constant;
  Expression result = write(dim.terms().front());
  for (const DimTerm &term : dim.terms().drop_front())
    result = combine(Op::Add, std::move(result), write(term));
  if (dim.constantTerm() == 0)
    return result;
  return combine(Op::Add, std::move(result), constant);
}

} // namespace graphc

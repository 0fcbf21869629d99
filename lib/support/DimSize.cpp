#include "lib/support/DimSize.h"

#include "lib/support/Limits.h"

namespace graphc {
namespace {

/// Putting a sum in place of a symbol multiplies its powers out.
constexpr size_t kHighestDegree = 64;

/// Takes one from `room` for each atom, however often it is shared.
bool fits(const Dim &dim, int64_t &room, int depth) {
  for (const DimTerm &term : dim.terms())
    for (const DimAtomRef &atom : term.factors)
      if (--room < 0 || depth > kDeepestExtent ||
          term.factors.size() > kHighestDegree ||
          !fits(atom->lhs, room, depth + 1) ||
          !fits(atom->rhs, room, depth + 1))
        return false;
  return true;
}

} // namespace

bool isTractable(const Dim &dim) {
  int64_t room = limits::kExtentSize;
  return fits(dim, room, 0);
}

bool canMultiply(llvm::ArrayRef<Dim> dims) {
  int64_t terms = 1;
  for (const Dim &dim : dims) {
    if (dim.isConstant())
      continue;
    terms *= std::ssize(dim.terms()) + (dim.constantTerm() != 0);
    if (terms > limits::kProductTerms || !isTractable(dim))
      return false;
  }
  return true;
}

} // namespace graphc

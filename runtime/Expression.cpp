#include "runtime/Expression.h"

#include "runtime/Status.h"

#include <algorithm>

namespace graphc::runtime {
namespace {

using Op = Expression::Op;

std::optional<int64_t> apply(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (op) {
  case Op::Add:
    if (__builtin_add_overflow(a, b, &result))
      return std::nullopt;
    return result;
  case Op::Mul:
    if (__builtin_mul_overflow(a, b, &result))
      return std::nullopt;
    return result;
  case Op::FloorDiv:
    if (b <= 0)
      return std::nullopt;
    return a / b - (a % b < 0 ? 1 : 0);
  case Op::Mod:
    if (b <= 0)
      return std::nullopt;
    return a % b + (a % b < 0 ? b : 0);
  case Op::Min:
    return std::min(a, b);
  case Op::Max:
    return std::max(a, b);
  default:
    return std::nullopt;
  }
}

/// Text, and how tightly its outermost operator binds.
struct Printed {
  enum Binding : uint8_t { Sum, Product, Atom };
  std::string text;
  Binding binding;

  std::string atLeast(Binding needed) const {
    return binding < needed ? concat("(", text, ")") : text;
  }
};

Printed print(Op op, const Printed &a, const Printed &b) {
  if (op == Op::Add && b.text.starts_with('-'))
    return {concat(a.text, " - ", b.text.substr(1)), Printed::Sum};
  if (op == Op::Add)
    return {concat(a.text, " + ", b.text), Printed::Sum};
  if (op == Op::Min || op == Op::Max)
    return {concat(op == Op::Min ? "min(" : "max(", a.text, ", ", b.text, ")"),
            Printed::Atom};
  const char *sign = op == Op::Mul ? "*" : op == Op::FloorDiv ? "/" : "%";
  return {concat(a.atLeast(Printed::Product), sign, b.atLeast(Printed::Atom)),
          Printed::Product};
}

} // namespace

Expression Expression::constant(int64_t value) {
  return {{{Op::Constant, value}}};
}

Expression Expression::symbol(size_t index) {
  return {{{Op::Symbol, static_cast<int64_t>(index)}}};
}

Expression Expression::binary(Op op, Expression lhs, const Expression &rhs) {
  lhs.steps.insert(lhs.steps.end(), rhs.steps.begin(), rhs.steps.end());
  lhs.steps.push_back({op});
  return lhs;
}

bool Expression::isWellFormed(size_t symbolCount) const {
  size_t depth = 0;
  for (auto [op, operand] : steps) {
    if (op > Op::Max ||
        (op == Op::Symbol && static_cast<uint64_t>(operand) >= symbolCount))
      return false;
    bool pushes = op == Op::Constant || op == Op::Symbol;
    if (pushes ? depth == kMaxDepth : depth < 2)
      return false;
    depth = pushes ? depth + 1 : depth - 1;
  }
  return depth == 1;
}

std::optional<int64_t>
Expression::evaluate(std::span<const int64_t> symbols) const {
  int64_t stack[kMaxDepth];
  stack[0] = 0;
  size_t depth = 0;
  for (auto [op, operand] : steps) {
    if (op == Op::Constant || op == Op::Symbol) {
      stack[depth++] = op == Op::Constant ? operand : symbols[operand];
      continue;
    }
    --depth;
    auto value = apply(op, stack[depth - 1], stack[depth]);
    if (!value)
      return std::nullopt;
    stack[depth - 1] = *value;
  }
  return stack[0];
}

std::optional<int64_t> Expression::asConstant() const {
  if (steps.size() != 1 || steps[0].op != Op::Constant)
    return std::nullopt;
  return steps[0].operand;
}

std::optional<size_t> Expression::asSymbol() const {
  if (steps.size() != 1 || steps[0].op != Op::Symbol)
    return std::nullopt;
  return static_cast<size_t>(steps[0].operand);
}

std::string Expression::str(std::span<const Symbol> symbols) const {
  std::vector<Printed> stack;
  for (auto [op, operand] : steps) {
    if (op == Op::Constant || op == Op::Symbol) {
      stack.push_back(
          {op == Op::Constant ? concat(operand) : symbols[operand].name,
           Printed::Atom});
      continue;
    }
    Printed rhs = std::move(stack.back());
    stack.pop_back();
    stack.back() = print(op, stack.back(), rhs);
  }
  return stack.back().text;
}

} // namespace graphc::runtime

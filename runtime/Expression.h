// Integer expressions over a module's symbols, as programs of a stack machine.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace graphc::runtime {

/// An extent that is known only at run time. Both ends are included.
struct Symbol {
  std::string name;
  int64_t lo = 0;
  int64_t hi = 0;
  bool operator==(const Symbol &) const = default;
};

/// A value for each of a module's symbols, in the module's order.
using SymbolBindings = std::vector<int64_t>;

struct Expression {
  /// The values are stored in modules and never change.
  enum class Op : uint8_t {
    Constant, ///< Pushes the operand.
    Symbol,   ///< Pushes the symbol that the operand numbers.
    Add,      ///< This and the following replace the top two values by one.
    Mul,
    FloorDiv,
    Mod,
    Min,
    Max,
  };
  struct Step {
    Op op;
    int64_t operand = 0;
    bool operator==(const Step &) const = default;
  };
  static constexpr size_t kMaxDepth = 64;

  std::vector<Step> steps{{Op::Constant, 0}};

  static Expression constant(int64_t value);
  static Expression symbol(size_t index);
  static Expression binary(Op op, Expression lhs, const Expression &rhs);

  /// Whether the steps leave exactly one value and name only known symbols.
  /// The other methods need this to hold.
  bool isWellFormed(size_t symbolCount) const;
  /// The value, or nothing on overflow or a divisor that is not positive.
  std::optional<int64_t> evaluate(std::span<const int64_t> symbols) const;
  std::optional<int64_t> asConstant() const;
  std::optional<size_t> asSymbol() const;
  /// For messages: `batch*4 + 1`.
  std::string str(std::span<const Symbol> symbols) const;

  bool operator==(const Expression &) const = default;
};

} // namespace graphc::runtime

// Scalar kernel code, written as C++ expressions.
//
//   Reg y = select(x < 0, 0, x * x + 1);
//
// Each operator creates one op. A literal takes the type of the register beside
// it. Integers are unsigned unless a function's name says otherwise, and
// comparisons of floats are false for NaN, except for `!=`.
#pragma once

#include "mlir/IR/Builders.h"

#include <concepts>

namespace graphc::scalar {

class Reg {
public:
  Reg(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : owner(&builder), held(value) {}
  Reg(double literal) : real(literal) {}
  Reg(std::integral auto literal)
      : real(static_cast<double>(literal)),
        integer(static_cast<uint64_t>(literal)) {}

  bool isLiteral() const { return !held; }
  /// A constant of `type` for a literal; any other register stays as it is.
  Reg materialize(mlir::ImplicitLocOpBuilder &builder, mlir::Type type) const;
  /// `literal` as a constant of this register's type.
  Reg like(const Reg &literal) const {
    return literal.materialize(*owner, type());
  }

  mlir::ImplicitLocOpBuilder &builder() const { return *owner; }
  mlir::Value value() const { return held; }
  mlir::Type type() const { return held.getType(); }
  unsigned width() const { return type().getIntOrFloatBitWidth(); }
  bool isFloat() const { return llvm::isa<mlir::FloatType>(type()); }

private:
  mlir::ImplicitLocOpBuilder *owner = nullptr;
  mlir::Value held;
  double real = 0;
  uint64_t integer = 0;
};

using Regs = llvm::SmallVector<Reg, 4>;

/// The value of a float constant.
std::optional<double> getFloatConstant(mlir::Value value);
/// The bits of a constant, zero-extended.
std::optional<uint64_t> getConstantBits(mlir::Value value);

Reg operator+(Reg a, Reg b);
Reg operator-(Reg a, Reg b);
Reg operator*(Reg a, Reg b);
Reg operator/(Reg a, Reg b);
Reg operator%(Reg a, Reg b);
Reg operator&(Reg a, Reg b);
Reg operator|(Reg a, Reg b);
Reg operator^(Reg a, Reg b);
/// A count must be less than the width.
Reg operator<<(Reg a, Reg count);
Reg operator>>(Reg a, Reg count);
Reg operator-(Reg a);
Reg operator~(Reg a);

Reg operator==(Reg a, Reg b);
Reg operator!=(Reg a, Reg b);
Reg operator<(Reg a, Reg b);
Reg operator<=(Reg a, Reg b);
inline Reg operator>(Reg a, Reg b) { return b < a; }
inline Reg operator>=(Reg a, Reg b) { return b <= a; }
/// At least one alternative must be a register.
Reg select(Reg condition, Reg onTrue, Reg onFalse);

//===- Integers -----------------------------------------------------------===//

Reg signedLess(Reg a, Reg b);
Reg signedDivide(Reg a, Reg b);
Reg signedShiftRight(Reg a, Reg count);
/// The magnitude, which is right as an unsigned integer.
Reg signedAbs(Reg a);
/// Truncates or extends.
Reg resize(Reg a, unsigned width, bool isSigned = false);
/// These take 32-bit words.
Reg countLeadingZeros(Reg a);
Reg multiplyHigh(Reg a, Reg b);

//===- Floats -------------------------------------------------------------===//

Reg fma(Reg a, Reg b, Reg c);
Reg abs(Reg a);
Reg floor(Reg a);
Reg ceil(Reg a);
Reg roundEven(Reg a);
Reg isNan(Reg a);
Reg hasSignBit(Reg a);
Reg copySign(Reg magnitude, Reg sign);

/// The device's own, with the accuracy and the domain that GLSL gives them.
Reg deviceSqrt(Reg a);
Reg deviceRsqrt(Reg a);
Reg deviceExp(Reg a);
Reg deviceExp2(Reg a);

/// Emits `body` with its float arithmetic closed to the driver's rewrites.
Reg precisely(mlir::ImplicitLocOpBuilder &builder,
              llvm::function_ref<Reg()> body);

//===- Conversions --------------------------------------------------------===//

Reg toBits(Reg a);
Reg fromBits(Reg bits);
/// `a` is an integer or a float.
Reg toFloat(Reg a, unsigned width, bool isSigned = false);
/// Truncates; the result must fit.
Reg toInteger(Reg a, unsigned width, bool isSigned = false);

struct WordPair {
  Reg low, high;
};
WordPair splitWords(Reg a);
/// `type` is i64 or f64.
Reg joinWords(WordPair words, mlir::Type type);

//===- Control flow -------------------------------------------------------===//

/// A loop that passes `state` through `step(i, state)` for each `i` below the
/// 32-bit `count`.
Regs repeat(Reg count, const Regs &state,
            llvm::function_ref<Regs(Reg, const Regs &)> step);

} // namespace graphc::scalar

#include "lib/scalar/ScalarOps.h"

#include "lib/scalar/FloatFunctions.h"
#include "lib/scalar/Formats.h"
#include "lib/support/FloatBits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace graphc::scalar {
namespace {

using graph::BinaryKind;
using graph::CompareKind;
using graph::UnaryKind;

//===- Floats -------------------------------------------------------------===//

/// Without AVX-512, lavapipe 22.3 and 26.2 round f64 wrongly: 1.5 gives 1.
Reg roundByFloor(Reg x) {
  Reg whole = floor(abs(x)), rest = abs(x) - whole;
  Reg isOdd = floor(whole * 0.5) != whole * 0.5;
  return copySign(
      select((rest > 0.5) | ((rest == 0.5) & isOdd), whole + 1, whole), x);
}

Reg applyToFloat(UnaryKind kind, Reg x) {
  switch (kind) {
  case UnaryKind::Neg:
    return -x;
  case UnaryKind::Abs:
    return abs(x);
  case UnaryKind::Sign:
    return select(x > 0, 1, select(x < 0, -1, abs(x)));
  case UnaryKind::Floor:
    return floor(x);
  case UnaryKind::Ceil:
    return ceil(x);
  case UnaryKind::Round:
    return x.width() == 64 ? roundByFloor(x) : roundEven(x);
  case UnaryKind::Trunc:
    return trunc(x);
  case UnaryKind::Sqrt:
    return x.width() == 64 ? sqrt(x) : roundedSqrt(x);
  case UnaryKind::Rsqrt:
    return rsqrt(x);
  case UnaryKind::Exp:
    return select(isNan(x), x, deviceExp(x));
  case UnaryKind::Expm1:
    return expm1(x);
  case UnaryKind::Log:
    return log(x);
  case UnaryKind::Log1p:
    return log1p(x);
  case UnaryKind::Sin:
    return sin(x);
  case UnaryKind::Cos:
    return cos(x);
  case UnaryKind::Tan:
    return tan(x);
  case UnaryKind::Asin:
    return asin(x);
  case UnaryKind::Acos:
    return acos(x);
  case UnaryKind::Atan:
    return atan(x);
  case UnaryKind::Sinh:
    return sinh(x);
  case UnaryKind::Cosh:
    return cosh(x);
  case UnaryKind::Tanh:
    return tanh(x);
  case UnaryKind::Asinh:
    return asinh(x);
  case UnaryKind::Acosh:
    return acosh(x);
  case UnaryKind::Atanh:
    return atanh(x);
  case UnaryKind::Erf:
    return erf(x);
  case UnaryKind::Sigmoid:
    return sigmoid(x);
  case UnaryKind::Softplus:
    return softplus(x);
  case UnaryKind::Not:
    break;
  }
  llvm_unreachable("the op's verifier refuses this kind on floats");
}

Reg getFloatExtreme(Reg x, Reg y, bool greatest) {
  auto isNumber = [](Reg a) {
    std::optional<double> constant = getFloatConstant(a.value());
    return constant && !std::isnan(*constant);
  };
  if (isNumber(x))
    std::swap(x, y);
  // The comparison is false if x is NaN, which then stays.
  Reg takesY = greatest ? x < y : x > y;
  return select(isNumber(y) ? takesY : takesY | isNan(y), y, x);
}

Reg getFloatModulus(Reg x, Reg y) {
  Reg rest = fmod(x, y);
  return select(rest == 0, copySign(0, y),
                select((rest < 0) ^ (y < 0), rest + y, rest));
}

// A driver that does not preserve NaN and infinity may fold `x * 0`, `0 / x`,
// `x / 0` and `x - x` as if floats were real numbers. It never sees these
// forms.

bool isZero(Reg a) { return getFloatConstant(a.value()) == 0.0; }

/// `zero` if `x` is finite, and otherwise NaN.
Reg vanishIfFinite(Reg x, Reg zero) {
  return select(abs(x) < kInfinity, x.like(zero), kNan);
}

Reg multiplyFloats(Reg x, Reg y) {
  if (isZero(x))
    std::swap(x, y);
  if (!isZero(y))
    return x * y;
  bool flips = std::signbit(*getFloatConstant(y.value()));
  return vanishIfFinite(x, copySign(0, flips ? -x : x));
}

Reg divideFloats(Reg x, Reg y) {
  if (isZero(y))
    return multiplyFloats(x, copySign(kInfinity, y));
  if (isZero(x))
    return multiplyFloats(x, 1 / y);
  return x.width() == 64 ? x / y : roundedQuotient(x, y);
}

/// Vulkan lets a driver regroup sums, and NVIDIA's makes `y` of `(x + y) - x`.
/// That would undo compensated sums and rounding by a large term. Only a sum of
/// a sum is closed to it, so that others can still join a multiplication.
Reg inOrder(Reg x, Reg y, function_ref<Reg()> sum) {
  auto isSum = [](Reg a) {
    Value value = a.value();
    while (auto negation = value.getDefiningOp<arith::NegFOp>())
      value = negation.getOperand();
    return isa_and_present<arith::AddFOp, arith::SubFOp>(value.getDefiningOp());
  };
  return isSum(x) || isSum(y) ? precisely(x.builder(), sum) : sum();
}

Reg applyToFloats(BinaryKind kind, Reg x, Reg y) {
  switch (kind) {
  case BinaryKind::Add:
    return inOrder(x, y, [&] { return x + y; });
  case BinaryKind::Sub:
    if (x.value() == y.value())
      return vanishIfFinite(x, 0);
    return inOrder(x, y, [&] { return x - y; });
  case BinaryKind::Mul:
    return multiplyFloats(x, y);
  case BinaryKind::Div:
    return divideFloats(x, y);
  case BinaryKind::Rem:
    return fmod(x, y);
  case BinaryKind::Mod:
    return getFloatModulus(x, y);
  case BinaryKind::Pow:
    return pow(x, y);
  case BinaryKind::Min:
    return getFloatExtreme(x, y, /*greatest=*/false);
  case BinaryKind::Max:
    return getFloatExtreme(x, y, /*greatest=*/true);
  default:
    llvm_unreachable("the op's verifier refuses this kind on floats");
  }
}

//===- Integers and bools -------------------------------------------------===//

Reg isLess(Reg x, Reg y, DType dtype) {
  if (dtype == DType::Bool)
    return ~x & y;
  return isSignedInteger(dtype) ? signedLess(x, y) : x < y;
}

Reg applyToInteger(UnaryKind kind, Reg x, DType dtype) {
  bool isSigned = isSignedInteger(dtype);
  switch (kind) {
  case UnaryKind::Neg:
    return wrap(-x, dtype);
  case UnaryKind::Abs:
    return isSigned ? wrap(signedAbs(x), dtype) : x;
  case UnaryKind::Not:
    return dtype == DType::Bool ? ~x : wrap(~x, dtype);
  case UnaryKind::Sign: {
    Reg nonzero = resize(x != 0, x.width());
    return isSigned ? select(signedLess(x, 0), -1, nonzero) : nonzero;
  }
  default:
    llvm_unreachable("the op's verifier refuses this kind on integers");
  }
}

/// The truncated quotient, unwrapped; anything where `y` is zero. The device
/// never sees a division by zero, or that of the least value by -1.
Reg divide(Reg x, Reg y, DType dtype) {
  if (!isSignedInteger(dtype))
    return x / select(y == 0, 1, y);
  Reg negates = y == -1;
  return select(negates, -x, signedDivide(x, select((y == 0) | negates, 1, y)));
}

Reg getRemainder(Reg x, Reg y, DType dtype) {
  return select(y == 0, 0, x - divide(x, y, dtype) * y);
}

Reg getModulus(Reg x, Reg y, DType dtype) {
  Reg rest = getRemainder(x, y, dtype);
  if (!isSignedInteger(dtype))
    return rest;
  return select((rest != 0) & signedLess(rest ^ y, 0), rest + y, rest);
}

/// The power, unwrapped.
Reg raise(Reg x, Reg y, DType dtype) {
  std::optional<uint64_t> constant = getConstantBits(y.value());
  if (constant && *constant <= INT8_MAX)
    return multiplyOut(x, *constant);
  Reg steps =
      Reg(bitWidth(dtype)).materialize(x.builder(), x.builder().getI32Type());
  Reg power =
      repeat(steps, {x.like(1), x, y}, [](Reg, const Regs &state) -> Regs {
        Reg product = state[0], square = state[1], bits = state[2];
        return {select((bits & 1) == 0, product, product * square),
                square * square, bits >> 1};
      })[0];
  if (!isSignedInteger(dtype))
    return power;
  return select(signedLess(y, 0) & (x != 1) & (x != -1), 0, power);
}

Reg shift(Reg x, Reg count, DType dtype, bool left) {
  unsigned width = bitWidth(dtype);
  Reg inRange = count < width;
  Reg bounded = select(inRange, count, width - 1);
  if (!left && isSignedInteger(dtype))
    return signedShiftRight(x, bounded);
  return select(inRange, left ? wrap(x << bounded, dtype) : x >> bounded, 0);
}

Reg applyToIntegers(BinaryKind kind, Reg x, Reg y, DType dtype) {
  switch (kind) {
  case BinaryKind::Add:
    return wrap(x + y, dtype);
  case BinaryKind::Sub:
    return wrap(x - y, dtype);
  case BinaryKind::Mul:
    return wrap(x * y, dtype);
  case BinaryKind::Div:
    return select(y == 0, 0, wrap(divide(x, y, dtype), dtype));
  case BinaryKind::Rem:
    return getRemainder(x, y, dtype);
  case BinaryKind::Mod:
    return getModulus(x, y, dtype);
  case BinaryKind::Pow:
    return wrap(raise(x, y, dtype), dtype);
  case BinaryKind::Min:
    return select(isLess(y, x, dtype), y, x);
  case BinaryKind::Max:
    return select(isLess(x, y, dtype), y, x);
  case BinaryKind::And:
    return x & y;
  case BinaryKind::Or:
    return x | y;
  case BinaryKind::Xor:
    return x ^ y;
  case BinaryKind::ShiftLeft:
    return shift(x, y, dtype, /*left=*/true);
  case BinaryKind::ShiftRight:
    return shift(x, y, dtype, /*left=*/false);
  }
  llvm_unreachable("unknown binary kind");
}

Reg compare(CompareKind kind, Reg x, Reg y, DType dtype) {
  switch (kind) {
  case CompareKind::Eq:
    return x == y;
  case CompareKind::Ne:
    return x != y;
  case CompareKind::Lt:
    return isLess(x, y, dtype);
  case CompareKind::Le:
    return isFloat(dtype) ? x <= y : ~isLess(y, x, dtype);
  case CompareKind::Gt:
    return compare(CompareKind::Lt, y, x, dtype);
  case CompareKind::Ge:
    return compare(CompareKind::Le, y, x, dtype);
  }
  llvm_unreachable("unknown comparison");
}

Reg decodeLiteral(DType dtype, uint64_t bits) {
  if (dtype == DType::Bool)
    return int(bits != 0);
  if (isFloat(dtype))
    return floatFromBits(dtype, bits);
  return isSignedInteger(dtype) ? Reg(llvm::SignExtend64(bits, bitWidth(dtype)))
                                : Reg(bits);
}

} // namespace

Type getRegisterType(Builder &b, DType dtype) {
  if (dtype == DType::Bool)
    return b.getI1Type();
  bool isWide = byteSize(dtype) == 8;
  if (isFloat(dtype))
    return isWide ? b.getF64Type() : b.getF32Type();
  return isWide ? b.getI64Type() : b.getI32Type();
}

Value emitConstant(Builder &b, DType dtype, uint64_t bits) {
  return decodeLiteral(dtype, bits)
      .materialize(b, getRegisterType(b, dtype))
      .value();
}

bool supports(UnaryKind kind, DType dtype) {
  using enum UnaryKind;
  return dtype != DType::F64 ||
         llvm::is_contained(
             {Neg, Abs, Sign, Floor, Ceil, Round, Trunc, Sqrt, Rsqrt}, kind);
}

bool supports(BinaryKind kind, DType dtype) {
  return dtype != DType::F64 || kind != BinaryKind::Pow;
}

Value emitUnary(Builder &b, UnaryKind kind, DType dtype, Value input) {
  Reg x(b, input);
  return (isFloat(dtype) ? applyToFloat(kind, x)
                         : applyToInteger(kind, x, dtype))
      .value();
}

Value emitBinary(Builder &b, BinaryKind kind, DType dtype, Value lhs,
                 Value rhs) {
  Reg x(b, lhs), y(b, rhs);
  return (isFloat(dtype) ? applyToFloats(kind, x, y)
                         : applyToIntegers(kind, x, y, dtype))
      .value();
}

Value emitCompare(Builder &b, CompareKind kind, DType dtype, Value lhs,
                  Value rhs) {
  return compare(kind, {b, lhs}, {b, rhs}, dtype).value();
}

} // namespace graphc::scalar

// Elementwise ops. They work on a block at a time, so that types and kinds are
// told apart outside the loops over elements.
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"

#include <cstring>
#include <numbers>

using namespace graphc::graph;
using llvm::MutableArrayRef;

namespace graphc::reference {
namespace {

template <typename Number>
using Block = MutableArrayRef<Number>;

/// `update` turns a block of `lhs` into results, given that block of `rhs`.
template <typename Number>
HostTensor
mapBlocks(DType dtype, const HostTensor &lhs, const HostTensor *rhs,
          llvm::function_ref<void(Block<Number>, Block<Number>)> update) {
  constexpr int64_t kBlockSize = 1024;
  Number first[kBlockSize], second[kBlockSize];
  HostTensor result(dtype, lhs.shape());
  for (int64_t at = 0, end = lhs.elementCount(); at < end; at += kBlockSize) {
    size_t size = std::min(kBlockSize, end - at);
    Block<Number> a(first, size), b(second, size);
    load(lhs, at, a);
    if (rhs)
      load(*rhs, at, b);
    update(a, b);
    store(result, at, a);
  }
  return result;
}

template <typename Number, typename Function>
HostTensor map(const HostTensor &input, Function function) {
  return mapBlocks<Number>(input.dtype(), input, nullptr,
                           [&](Block<Number> a, Block<Number>) {
                             for (Number &x : a)
                               x = function(x);
                           });
}

template <typename Number, typename Function>
HostTensor zip(DType dtype, const HostTensor &lhs, const HostTensor &rhs,
               Function function) {
  return mapBlocks<Number>(dtype, lhs, &rhs,
                           [&](Block<Number> a, Block<Number> b) {
                             const Number *y = b.data();
                             for (Number &x : a)
                               x = function(x, *y++);
                           });
}

using FloatFunction = double (*)(double);

FloatFunction floatFunction(UnaryKind kind) {
  switch (kind) {
    // clang-format off
  case UnaryKind::Neg:   return [](double x) { return -x; };
  case UnaryKind::Abs:   return ::fabs;
  case UnaryKind::Sign:  return [](double x) { return x > 0 ? 1 : x < 0 ? -1 : x; };
  case UnaryKind::Floor: return ::floor;
  case UnaryKind::Ceil:  return ::ceil;
  case UnaryKind::Round: return ::nearbyint;
  case UnaryKind::Trunc: return ::trunc;
  case UnaryKind::Sqrt:  return ::sqrt;
  case UnaryKind::Rsqrt: return [](double x) { return 1 / std::sqrt(x); };
  case UnaryKind::Exp:   return ::exp;
  case UnaryKind::Expm1: return ::expm1;
  case UnaryKind::Log:   return ::log;
  case UnaryKind::Log1p: return ::log1p;
  case UnaryKind::Sin:   return ::sin;
  case UnaryKind::Cos:   return ::cos;
  case UnaryKind::Tan:   return ::tan;
  case UnaryKind::Asin:  return ::asin;
  case UnaryKind::Acos:  return ::acos;
  case UnaryKind::Atan:  return ::atan;
  case UnaryKind::Sinh:  return ::sinh;
  case UnaryKind::Cosh:  return ::cosh;
  case UnaryKind::Tanh:  return ::tanh;
  case UnaryKind::Asinh: return ::asinh;
  case UnaryKind::Acosh: return ::acosh;
  case UnaryKind::Atanh: return ::atanh;
  case UnaryKind::Erf:   return ::erf;
    // clang-format on
  case UnaryKind::Sigmoid:
    return [](double x) { return 1 / (1 + std::exp(-x)); };
  case UnaryKind::Softplus:
    return [](double x) {
      return FloatMath::max(x, 0) + std::log1p(std::exp(-std::fabs(x)));
    };
  case UnaryKind::Not:
    break;
  }
  llvm_unreachable("the verifier allows no other kind on floats");
}

int64_t integerUnary(UnaryKind kind, IntegerMath math, int64_t x) {
  switch (kind) {
  case UnaryKind::Neg:
    return math.mul(x, -1);
  case UnaryKind::Abs:
    return math.less(x, 0) ? math.mul(x, -1) : x;
  case UnaryKind::Sign:
    return math.less(x, 0) ? -1 : x != 0;
  case UnaryKind::Not:
    return math.dtype == DType::Bool ? !x : ~x;
  default:
    llvm_unreachable("the verifier allows no other kind on integers");
  }
}

double floatMod(double a, double b) {
  double rest = std::fmod(a, b);
  if (rest == 0)
    return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

HostTensor floatBinary(BinaryKind kind, const HostTensor &lhs,
                       const HostTensor &rhs) {
  auto apply = [&](auto function) {
    return zip<double>(lhs.dtype(), lhs, rhs, function);
  };
  using Function = double (*)(double, double);
  switch (kind) {
  case BinaryKind::Add:
    return apply(std::plus());
  case BinaryKind::Sub:
    return apply(std::minus());
  case BinaryKind::Mul:
    return apply(std::multiplies());
  case BinaryKind::Div:
    return apply(std::divides());
  case BinaryKind::Rem:
    return apply(Function(::fmod));
  case BinaryKind::Mod:
    return apply(floatMod);
  case BinaryKind::Pow:
    return apply(Function(::pow));
  case BinaryKind::Min:
    return apply(FloatMath::min);
  case BinaryKind::Max:
    return apply(FloatMath::max);
  default:
    llvm_unreachable("the verifier allows no other kind on floats");
  }
}

int64_t integerDivision(BinaryKind kind, DType dtype, int64_t a, int64_t b) {
  bool wantsQuotient = kind == BinaryKind::Div;
  if (b == 0)
    return 0;
  if (dtype == DType::U64)
    return wantsQuotient ? uint64_t(a) / b : uint64_t(a) % b;
  // The least i64 over -1 would trap.
  if (b == -1)
    return wantsQuotient ? IntegerMath::mul(a, -1) : 0;
  if (wantsQuotient)
    return a / b;
  int64_t rest = a % b;
  bool wraps = kind == BinaryKind::Mod && rest != 0 && (rest < 0) != (b < 0);
  return wraps ? rest + b : rest;
}

int64_t integerPower(IntegerMath math, int64_t base, int64_t exponent) {
  if (math.less(exponent, 0) && base != 1 && base != -1)
    return 0;
  int64_t power = 1;
  for (uint64_t bits = exponent; bits; bits >>= 1, base = math.mul(base, base))
    if (bits & 1)
      power = math.mul(power, base);
  return power;
}

int64_t integerBinary(BinaryKind kind, IntegerMath math, int64_t a, int64_t b) {
  bool shiftsOut = uint64_t(b) >= 8 * byteSize(math.dtype);
  switch (kind) {
  case BinaryKind::Add:
    return math.add(a, b);
  case BinaryKind::Sub:
    return math.add(a, math.mul(b, -1));
  case BinaryKind::Mul:
    return math.mul(a, b);
  case BinaryKind::Div:
  case BinaryKind::Rem:
  case BinaryKind::Mod:
    return integerDivision(kind, math.dtype, a, b);
  case BinaryKind::Pow:
    return integerPower(math, a, b);
  case BinaryKind::Min:
    return math.min(a, b);
  case BinaryKind::Max:
    return math.max(a, b);
  case BinaryKind::And:
    return a & b;
  case BinaryKind::Or:
    return a | b;
  case BinaryKind::Xor:
    return a ^ b;
  case BinaryKind::ShiftLeft:
    return shiftsOut ? 0 : uint64_t(a) << b;
  case BinaryKind::ShiftRight:
    if (isSignedInteger(math.dtype))
      return a >> (shiftsOut ? 63 : b);
    return shiftsOut ? 0 : uint64_t(a) >> b;
  }
  llvm_unreachable("unknown kind");
}

} // namespace

HostTensor unary(UnaryKind kind, const HostTensor &input) {
  if (isFloat(input.dtype()))
    return map<double>(input, floatFunction(kind));
  return map<int64_t>(
      input, [&](int64_t x) { return integerUnary(kind, {input.dtype()}, x); });
}

HostTensor binary(BinaryKind kind, const HostTensor &lhs,
                  const HostTensor &rhs) {
  if (isFloat(lhs.dtype()))
    return floatBinary(kind, lhs, rhs);
  return zip<int64_t>(lhs.dtype(), lhs, rhs, [&](int64_t a, int64_t b) {
    return integerBinary(kind, {lhs.dtype()}, a, b);
  });
}

HostTensor compare(CompareKind kind, const HostTensor &lhs,
                   const HostTensor &rhs) {
  using enum CompareKind;
  bool ifLess = kind == Lt || kind == Le || kind == Ne;
  bool ifEqual = kind == Eq || kind == Le || kind == Ge;
  bool ifGreater = kind == Gt || kind == Ge || kind == Ne;
  return withMath(lhs.dtype(), [&]<typename Math>(Math math) {
    using Number = Math::Number;
    return zip<Number>(DType::Bool, lhs, rhs, [&](Number a, Number b) {
      if (math.isNan(a) || math.isNan(b))
        return kind == Ne;
      return a == b ? ifEqual : math.less(a, b) ? ifLess : ifGreater;
    });
  });
}

HostTensor select(const HostTensor &condition, const HostTensor &lhs,
                  const HostTensor &rhs) {
  HostTensor result(lhs.dtype(), lhs.shape());
  size_t width = byteSize(lhs.dtype());
  for (int64_t i = 0, end = lhs.elementCount(); i < end; ++i)
    std::memcpy(result.mutableData() + i * width,
                (condition.data()[i] ? lhs : rhs).data() + i * width, width);
  return result;
}

HostTensor convert(const HostTensor &input, DType dtype) {
  auto keep = [](auto, auto) {};
  if (!isFloat(input.dtype()) && !isFloat(dtype))
    return mapBlocks<int64_t>(dtype, input, nullptr, keep);
  if (isFloat(input.dtype()) || dtype == DType::F64)
    return mapBlocks<double>(dtype, input, nullptr, keep);
  // By way of double, a 64-bit integer would be rounded twice. So the bits that
  // a double cannot hold only set the last one that it can.
  std::vector<double> values;
  for (int64_t x : loadAll<int64_t>(input)) {
    bool isNegative = x < 0 && input.dtype() != DType::U64;
    uint64_t size = isNegative ? -uint64_t(x) : x,
             lost = size >> 53 ? 0x7ff : 0;
    size = (size | ((size & lost) + lost)) & ~lost;
    values.push_back(isNegative ? -double(size) : double(size));
  }
  HostTensor result(dtype, input.shape());
  store(result, 0, llvm::ArrayRef(values));
  return result;
}

HostTensor gelu(const HostTensor &input, bool approximate) {
  return map<double>(input, [&](double x) {
    if (!approximate)
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
    return x / 2 * (1 + std::tanh(inner));
  });
}

} // namespace graphc::reference

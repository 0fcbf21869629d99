#include "graphc/nn.hpp"
#include "lib/jit/Numbers.h"
#include "lib/jit/Operands.h"

#include <cmath>

using namespace graphc::trace;
using graphc::graph::BinaryKind;
using graphc::graph::CompareKind;
using graphc::graph::UnaryKind;

namespace graphc {
namespace {

Tensor unary(const char *name, UnaryKind kind, Tensor x, DType dtype) {
  Operation operation{.op = Op::Unary,
                      .kind = uint8_t(kind),
                      .dtype = dtype,
                      .shape = x.shape(),
                      .isWeak = nodeOf(x).isWeak};
  return make(name, std::move(operation), convert(name, std::move(x), dtype));
}

Tensor floatUnary(const char *name, UnaryKind kind, Tensor x) {
  DType dtype = floatOf(x.dtype());
  return unary(name, kind, std::move(x), dtype);
}

Tensor rounding(const char *name, UnaryKind kind, Tensor x) {
  return isFloat(x.dtype()) ? floatUnary(name, kind, std::move(x))
                            : std::move(x);
}

/// Bool is its own sign and magnitude.
Tensor signUnary(const char *name, UnaryKind kind, Tensor x) {
  DType dtype = x.dtype();
  return dtype == DType::Bool ? std::move(x)
                              : unary(name, kind, std::move(x), dtype);
}

/// Computes in `dtype`.
Tensor combine(const char *name, Op op, uint8_t kind, Tensor a, Tensor b,
               DType dtype) {
  Operation operation{.op = op,
                      .kind = kind,
                      .dtype = op == Op::Compare ? DType::Bool : dtype,
                      .shape = broadcastShapes(name, a.shape(), b.shape()),
                      .isWeak = nodeOf(a).isWeak && nodeOf(b).isWeak};
  return make(name, std::move(operation), convert(name, std::move(a), dtype),
              convert(name, std::move(b), dtype));
}

Tensor binary(const char *name, BinaryKind kind, Tensor a, Tensor b) {
  DType dtype = promote(a, b);
  bool isShift = kind >= BinaryKind::ShiftLeft;
  if (kind >= BinaryKind::And && isFloat(dtype))
    fail("{}: it takes integers and bool, not {} and {}", name,
         toString(a.dtype()), toString(b.dtype()));
  if (kind == BinaryKind::Div)
    dtype = floatOf(dtype);
  // As in NumPy, tensors of bools add and multiply as truth values. As in C++
  // and Python, numbers count.
  if (dtype == DType::Bool && kind < BinaryKind::Min && nodeOf(a).isWeak &&
      nodeOf(b).isWeak)
    dtype = DType::I32;
  if (dtype == DType::Bool && kind == BinaryKind::Add)
    kind = BinaryKind::Or;
  else if (dtype == DType::Bool && kind == BinaryKind::Mul)
    kind = BinaryKind::And;
  else if (dtype == DType::Bool && (kind < BinaryKind::Min || isShift))
    dtype = DType::I32;
  return combine(name, Op::Binary, uint8_t(kind), std::move(a), std::move(b),
                 dtype);
}

/// For u64 and a signed type, which no type holds both of.
Tensor compareAcrossSigns(const char *name, CompareKind kind, Tensor a,
                          Tensor b) {
  bool isLeftSigned = isSignedInteger(a.dtype());
  Tensor isNegative = (isLeftSigned ? a : b) < literal(0, DType::I32);
  bool isLess = kind == CompareKind::Lt || kind == CompareKind::Le;
  bool holdsIfNegative = kind == CompareKind::Ne ||
                         (kind != CompareKind::Eq && isLess == isLeftSigned);
  Tensor holds = combine(name, Op::Compare, uint8_t(kind),
                         astype(std::move(a), DType::U64),
                         astype(std::move(b), DType::U64), DType::U64);
  return holdsIfNegative ? std::move(holds) | std::move(isNegative)
                         : std::move(holds) & ~std::move(isNegative);
}

Tensor compare(const char *name, CompareKind kind, Tensor a, Tensor b) {
  DType dtype = promote(a, b);
  if (isFloat(dtype) && isInteger(a.dtype()) && isInteger(b.dtype()))
    return compareAcrossSigns(name, kind, std::move(a), std::move(b));
  return combine(name, Op::Compare, uint8_t(kind), std::move(a), std::move(b),
                 dtype);
}

/// Compares the magnitude with infinity.
Tensor classify(const char *name, CompareKind kind, Tensor x) {
  return compare(name, kind, abs(toFloat(name, std::move(x))),
                 literal(INFINITY, DType::F32));
}

} // namespace

#define GRAPHC_UNARY(function, helper, kind)                                   \
  Tensor function(Tensor x) {                                                  \
    return helper(#function, UnaryKind::kind, std::move(x));                   \
  }
GRAPHC_UNARY(sqrt, floatUnary, Sqrt)
GRAPHC_UNARY(rsqrt, floatUnary, Rsqrt)
GRAPHC_UNARY(exp, floatUnary, Exp)
GRAPHC_UNARY(expm1, floatUnary, Expm1)
GRAPHC_UNARY(log, floatUnary, Log)
GRAPHC_UNARY(log1p, floatUnary, Log1p)
GRAPHC_UNARY(sin, floatUnary, Sin)
GRAPHC_UNARY(cos, floatUnary, Cos)
GRAPHC_UNARY(tan, floatUnary, Tan)
GRAPHC_UNARY(asin, floatUnary, Asin)
GRAPHC_UNARY(acos, floatUnary, Acos)
GRAPHC_UNARY(atan, floatUnary, Atan)
GRAPHC_UNARY(sinh, floatUnary, Sinh)
GRAPHC_UNARY(cosh, floatUnary, Cosh)
GRAPHC_UNARY(tanh, floatUnary, Tanh)
GRAPHC_UNARY(asinh, floatUnary, Asinh)
GRAPHC_UNARY(acosh, floatUnary, Acosh)
GRAPHC_UNARY(atanh, floatUnary, Atanh)
GRAPHC_UNARY(erf, floatUnary, Erf)
GRAPHC_UNARY(sigmoid, floatUnary, Sigmoid)
GRAPHC_UNARY(softplus, floatUnary, Softplus)
GRAPHC_UNARY(floor, rounding, Floor)
GRAPHC_UNARY(ceil, rounding, Ceil)
GRAPHC_UNARY(round, rounding, Round)
GRAPHC_UNARY(trunc, rounding, Trunc)
GRAPHC_UNARY(abs, signUnary, Abs)
GRAPHC_UNARY(sign, signUnary, Sign)
#undef GRAPHC_UNARY

#define GRAPHC_BINARY(function, helper, kind)                                  \
  Tensor function(Tensor a, Tensor b) {                                        \
    return helper(#function, kind, std::move(a), std::move(b));                \
  }
GRAPHC_BINARY(operator+, binary, BinaryKind::Add)
GRAPHC_BINARY(operator-, binary, BinaryKind::Sub)
GRAPHC_BINARY(operator*, binary, BinaryKind::Mul)
GRAPHC_BINARY(operator/, binary, BinaryKind::Div)
GRAPHC_BINARY(operator%, binary, BinaryKind::Mod)
GRAPHC_BINARY(pow, binary, BinaryKind::Pow)
GRAPHC_BINARY(minimum, binary, BinaryKind::Min)
GRAPHC_BINARY(maximum, binary, BinaryKind::Max)
GRAPHC_BINARY(operator&, binary, BinaryKind::And)
GRAPHC_BINARY(operator|, binary, BinaryKind::Or)
GRAPHC_BINARY(operator^, binary, BinaryKind::Xor)
GRAPHC_BINARY(operator<<, binary, BinaryKind::ShiftLeft)
GRAPHC_BINARY(operator>>, binary, BinaryKind::ShiftRight)
GRAPHC_BINARY(operator==, compare, CompareKind::Eq)
GRAPHC_BINARY(operator!=, compare, CompareKind::Ne)
GRAPHC_BINARY(operator<, compare, CompareKind::Lt)
GRAPHC_BINARY(operator<=, compare, CompareKind::Le)
GRAPHC_BINARY(operator>, compare, CompareKind::Gt)
GRAPHC_BINARY(operator>=, compare, CompareKind::Ge)
#undef GRAPHC_BINARY

Tensor operator-(Tensor x) {
  if (x.dtype() == DType::Bool && nodeOf(x).isWeak)
    return unary("operator-", UnaryKind::Neg, std::move(x), DType::I32);
  if (x.dtype() == DType::Bool)
    fail("operator-: bool cannot be negated\nnote: use ! or ~");
  return signUnary("operator-", UnaryKind::Neg, std::move(x));
}

Tensor operator~(Tensor x) {
  DType dtype = x.dtype();
  if (isFloat(dtype))
    fail("operator~: it takes integers and bool, not {}", toString(dtype));
  // It is false for a tensor's true, but -2 for the language's own.
  if (dtype == DType::Bool && nodeOf(x).isWeak)
    fail("operator~: it is ambiguous for a bool that is a number\nnote: "
         "compare it with 0");
  return unary("operator~", UnaryKind::Not, std::move(x), dtype);
}

Tensor operator!(Tensor x) {
  if (nodeOf(x).isWeak)
    return std::move(x) == 0;
  return ~astype(std::move(x), DType::Bool);
}

Tensor astype(Tensor x, DType dtype) {
  const Node &node = nodeOf(x);
  if (node.dtype == dtype && !node.isWeak)
    return x;
  if (isNumber(node) && node.dtype != dtype && !isInteger(dtype))
    return convert("astype", std::move(x), dtype);
  return make("astype", {Op::Cast, 0, dtype, node.shape}, std::move(x));
}

Tensor bitcast(Tensor x, DType dtype) {
  if (byteSize(x.dtype()) != byteSize(dtype) || x.dtype() == DType::Bool ||
      dtype == DType::Bool)
    fail("bitcast: {} and {} must be equally wide, and neither may be bool",
         toString(x.dtype()), toString(dtype));
  return make("bitcast", {Op::Bitcast, 0, dtype, x.shape()}, std::move(x));
}

Tensor floorDivide(Tensor a, Tensor b) {
  constexpr const char *name = "floorDivide";
  Tensor dividend = std::move(a), divisor = std::move(b);
  DType dtype = promote(dividend, divisor);
  if (dtype == DType::Bool)
    dtype = DType::I32;
  auto apply = [&](BinaryKind kind, const Tensor &lhs) {
    return combine(name, Op::Binary, uint8_t(kind), lhs, divisor, dtype);
  };
  if (isFloat(dtype)) {
    // A quotient may round up to a whole number that the remainder contradicts.
    Tensor rest = apply(BinaryKind::Mod, dividend);
    Tensor whole = round(apply(BinaryKind::Div, dividend - rest));
    return where(isfinite(whole), whole,
                 floor(apply(BinaryKind::Div, dividend)));
  }
  // Division truncates, which is one too high where the two remainders differ.
  return apply(BinaryKind::Div, dividend) -
         (apply(BinaryKind::Rem, dividend) != apply(BinaryKind::Mod, dividend));
}

Tensor where(Tensor condition, Tensor a, Tensor b) {
  constexpr const char *name = "where";
  DType dtype = promote(a, b);
  Shape shape = broadcastShapes(name, condition.shape(),
                                broadcastShapes(name, a.shape(), b.shape()));
  // A literal was given its type on purpose.
  auto isPlain = [](const Tensor &x) {
    return nodeOf(x).isWeak && nodeOf(x).op != Op::Literal;
  };
  Operation operation{.op = Op::Select,
                      .dtype = dtype,
                      .shape = std::move(shape),
                      .isWeak = isNumber(nodeOf(condition)) && isPlain(a) &&
                                isPlain(b)};
  return make(name, std::move(operation),
              convert(name, std::move(condition), DType::Bool),
              convert(name, std::move(a), dtype),
              convert(name, std::move(b), dtype));
}

Tensor clip(Tensor x, Tensor low, Tensor high) {
  return binary("clip", BinaryKind::Min,
                binary("clip", BinaryKind::Max, std::move(x), std::move(low)),
                std::move(high));
}

Tensor square(Tensor x) {
  Tensor own = std::move(x);
  return own * own;
}

Tensor isnan(Tensor x) {
  Tensor own = std::move(x);
  return own != own;
}

Tensor isinf(Tensor x) {
  return classify("isinf", CompareKind::Eq, std::move(x));
}

Tensor isfinite(Tensor x) {
  return classify("isfinite", CompareKind::Lt, std::move(x));
}

Tensor relu(Tensor x) {
  Tensor zero = literal(0, x.dtype());
  return maximum(std::move(x), std::move(zero));
}

Tensor silu(Tensor x) {
  Tensor own = nodeOf(x).isWeak ? std::move(x) : toFloat("silu", std::move(x));
  return own * sigmoid(own);
}

Tensor gelu(Tensor x, bool approximate) {
  Operation operation{.op = Op::Gelu,
                      .kind = approximate,
                      .dtype = floatOf(x.dtype()),
                      .shape = x.shape(),
                      .isWeak = nodeOf(x).isWeak};
  return make("gelu", std::move(operation), toFloat("gelu", std::move(x)));
}

} // namespace graphc

// Arithmetic, logic, comparisons and casts.
#include "lib/onnx/Operators.h"

#include <cmath>

namespace graphc::onnx {
namespace {

template <UnaryKind kind>
Tensor unaryOp(Node &node) {
  return unary(kind, node.input(0));
}

/// A rounding, which leaves integers alone.
template <UnaryKind kind>
Tensor roundingOp(Node &node) {
  Tensor x = node.input(0);
  return isInteger(x.dtype()) ? x : unary(kind, x);
}

template <BinaryKind kind>
Tensor binaryOp(Node &node) {
  return binary(kind, node.input(0), node.input(1));
}

template <CompareKind kind>
Tensor compareOp(Node &node) {
  return compare(kind, node.input(0), node.input(1));
}

template <BinaryKind kind>
Tensor variadicOp(Node &node) {
  Tensor result;
  for (const Tensor &x : node.allInputs())
    result = result ? binary(kind, result, x) : x;
  return result;
}

Tensor mean(Node &node) {
  Tensor sum;
  for (const Tensor &x : node.allInputs())
    sum = sum ? sum + widen(x) : widen(x);
  return cast(sum / double(node.inputCount()), node.input(0).dtype());
}

Tensor modulo(Node &node) {
  return binary(node.intAttr("fmod", 0) ? BinaryKind::Rem : BinaryKind::Mod,
                node.input(0), node.input(1));
}

/// f32 rounds every integer beyond this to an even one.
constexpr int64_t kExact = 1 << 24;

bool mayHaveLargeIntegerExponent(const Node &node) {
  Tensor exponent = node.input(1);
  std::optional<Dims> known = node.peekDims(exponent);
  return isInteger(exponent.dtype()) && byteSize(exponent.dtype()) >= 4 &&
         !(known && llvm::all_of(*known, [](const Dim &n) {
             return n.range().lo >= -kExact && n.range().hi <= kExact;
           }));
}

/// Restores the sign that a power loses when its exponent is rounded.
Tensor withSignOfOddPowers(const Node &node, const Tensor &power) {
  if (!mayHaveLargeIntegerExponent(node))
    return power;
  Tensor exponent = node.input(1);
  Tensor isOdd = equal(binary(BinaryKind::And, exponent, 1), 1);
  Tensor isLarge = unary(UnaryKind::Abs, cast(exponent, DType::F32)) >= kExact;
  return where(isOdd & isLarge & (node.input(0) < 0), -power, power);
}

Tensor power(Node &node) {
  Tensor base = node.input(0), exponent = node.input(1);
  DType dtype = base.dtype();
  auto powerIn = [&](DType working) {
    return cast(
        binary(BinaryKind::Pow, cast(base, working), cast(exponent, working)),
        dtype);
  };
  if (dtype == exponent.dtype())
    return powerIn(dtype);
  if (isInteger(dtype) && isInteger(exponent.dtype()))
    return powerIn(mayHaveLargeIntegerExponent(node) ? DType::I64 : dtype);
  if (isFloat(dtype))
    return dtype == DType::F64 ? powerIn(dtype)
                               : withSignOfOddPowers(node, powerIn(DType::F32));
  // A float power that falls just short of a whole number would be truncated.
  // A huge exponent would saturate to an odd one.
  Tensor isWhole = equal(unary(UnaryKind::Floor, exponent), exponent);
  Tensor fits = unary(UnaryKind::Abs, cast(exponent, DType::F32)) < kExact;
  return where(
      isWhole & fits, powerIn(dtype),
      powerIn(exponent.dtype() == DType::F64 ? DType::F64 : DType::F32));
}

Tensor bitShift(Node &node) {
  node.stringAttr("direction");
  bool right = node.choiceAttr("direction", {"LEFT", "RIGHT"});
  return binary(right ? BinaryKind::ShiftRight : BinaryKind::ShiftLeft,
                node.input(0), node.input(1));
}

Tensor isInf(Node &node) {
  Tensor x = node.input(0);
  bool positive = node.intAttr("detect_positive", 1);
  bool negative = node.intAttr("detect_negative", 1);
  if (positive && negative)
    return equal(unary(UnaryKind::Abs, x), INFINITY);
  return equal(x, positive ? INFINITY : negative ? -INFINITY : NAN);
}

Tensor clip(Node &node) {
  Tensor x = node.input(0);
  if (node.hasAttr("min"))
    x = maximum(x, node.floatAttr("min"));
  else if (node.hasInput(1))
    x = maximum(x, asScalar(node.input(1)));
  if (node.hasAttr("max"))
    x = minimum(x, node.floatAttr("max"));
  else if (node.hasInput(2))
    x = minimum(x, asScalar(node.input(2)));
  return x;
}

Tensor dropout(Node &node) {
  if (node.hasInput(2) && node.dimInput(2) != Dim(0) &&
      node.floatsInput(1) != std::vector{0.0})
    refuse("training mode is not supported, as its result is random");
  Tensor x = node.input(0);
  DType maskType = node.opset() < 10 ? x.dtype() : DType::Bool;
  node.setOutput(1, broadcastTo(scalar(node.builder, 1, maskType), x.shape()));
  return x;
}

/// A bool is the byte 0 or 1.
Tensor bitCast(Node &node) {
  auto stored = [](DType dtype) {
    return dtype == DType::Bool ? DType::U8 : dtype;
  };
  Tensor x = cast(node.input(0), stored(node.input(0).dtype()));
  DType to = node.typeAttr("to");
  return cast({node.builder, node.builder.bitcast(x.value(), stored(to))}, to);
}

} // namespace

Operators elementwiseOperators() {
  return {
      {"Abs", unaryOp<UnaryKind::Abs>},
      {"Acos", unaryOp<UnaryKind::Acos>},
      {"Acosh", unaryOp<UnaryKind::Acosh>},
      {"Add", binaryOp<BinaryKind::Add>},
      {"And", binaryOp<BinaryKind::And>},
      {"Asin", unaryOp<UnaryKind::Asin>},
      {"Asinh", unaryOp<UnaryKind::Asinh>},
      {"Atan", unaryOp<UnaryKind::Atan>},
      {"Atanh", unaryOp<UnaryKind::Atanh>},
      {"BitCast", bitCast},
      {"BitShift", bitShift},
      {"BitwiseAnd", binaryOp<BinaryKind::And>},
      {"BitwiseNot", unaryOp<UnaryKind::Not>},
      {"BitwiseOr", binaryOp<BinaryKind::Or>},
      {"BitwiseXor", binaryOp<BinaryKind::Xor>},
      {"Cast",
       [](Node &node) { return cast(node.input(0), node.typeAttr("to")); }},
      {"CastLike",
       [](Node &node) { return cast(node.input(0), node.input(1).dtype()); }},
      {"Ceil", roundingOp<UnaryKind::Ceil>},
      {"Clip", clip},
      {"Cos", unaryOp<UnaryKind::Cos>},
      {"Cosh", unaryOp<UnaryKind::Cosh>},
      {"Div", binaryOp<BinaryKind::Div>},
      {"Dropout", dropout, "Inference only"},
      {"Equal", compareOp<CompareKind::Eq>},
      {"Erf", unaryOp<UnaryKind::Erf>, "Floats only"},
      {"Exp", unaryOp<UnaryKind::Exp>},
      {"Floor", roundingOp<UnaryKind::Floor>},
      {"Greater", compareOp<CompareKind::Gt>},
      {"GreaterOrEqual", compareOp<CompareKind::Ge>},
      {"Identity", [](Node &node) { return node.input(0); }, "",
       kTakesSequences},
      {"IsInf", isInf},
      {"IsNaN", [](Node &node) { return isNaN(node.input(0)); }},
      {"Less", compareOp<CompareKind::Lt>},
      {"LessOrEqual", compareOp<CompareKind::Le>},
      {"Log", unaryOp<UnaryKind::Log>},
      {"Max", variadicOp<BinaryKind::Max>},
      {"Mean", mean},
      {"Min", variadicOp<BinaryKind::Min>},
      {"Mod", modulo},
      {"Mul", binaryOp<BinaryKind::Mul>},
      {"Neg", unaryOp<UnaryKind::Neg>},
      {"Not", unaryOp<UnaryKind::Not>},
      {"Or", binaryOp<BinaryKind::Or>},
      {"Pow", power},
      {"Reciprocal", [](Node &node) { return 1 / node.input(0); }},
      {"Round", roundingOp<UnaryKind::Round>},
      {"Sign", unaryOp<UnaryKind::Sign>},
      {"Sin", unaryOp<UnaryKind::Sin>},
      {"Sinh", unaryOp<UnaryKind::Sinh>},
      {"Sqrt", unaryOp<UnaryKind::Sqrt>},
      {"Sub", binaryOp<BinaryKind::Sub>},
      {"Sum", variadicOp<BinaryKind::Add>},
      {"Tan", unaryOp<UnaryKind::Tan>},
      {"Where",
       [](Node &node) {
         return where(node.input(0), node.input(1), node.input(2));
       }},
      {"Xor", binaryOp<BinaryKind::Xor>},
  };
}

} // namespace graphc::onnx

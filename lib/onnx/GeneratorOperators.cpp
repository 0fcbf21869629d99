// Operators that make tensors from attributes and positions.
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/Importer.h"
#include "lib/onnx/Operators.h"

#include <cmath>

namespace graphc::onnx {
namespace {

Tensor constantOp(Node &node) {
  GraphBuilder &builder = node.builder;
  if (node.hasAttr("value_int"))
    return scalarOf(builder, node.intAttr("value_int"), DType::I64);
  if (node.hasAttr("value_ints"))
    return vectorOf(builder, toDims(node.intsAttr("value_ints")), DType::I64);
  if (node.hasAttr("value_float"))
    return scalar(builder, node.floatAttr("value_float"), DType::F32);
  if (node.hasAttr("value_floats")) {
    std::vector<double> values = node.floatsAttr("value_floats");
    HostTensor vector(DType::F32, {std::ssize(values)});
    llvm::copy(values, vector.mutableData<float>());
    return constant(builder, vector);
  }
  if (node.hasAttr("value_string") || node.hasAttr("value_strings"))
    refuse("the element type string is not supported");
  return constant(
      builder,
      node.tensorAttr(node.hasAttr("sparse_value") ? "sparse_value" : "value"));
}

Tensor constantOfShape(Node &node) {
  Dims shape = node.dimsInput(0);
  checkResultSize(shape);
  for (const Dim &extent : shape)
    requireLessEqual(node.builder, 0, extent,
                     text("the shape {} must not be negative", pretty(shape)));
  Tensor value = node.hasAttr("value")
                     ? constant(node.builder, node.tensorAttr("value"))
                     : scalar(node.builder, 0, DType::F32);
  return broadcastTo(asScalar(value), shape);
}

/// The length, if one of the three numbers is computed on the device.
Dim computedRangeLength(Node &node, const std::string &obstacle) {
  auto number = [&](size_t index) {
    return widen(asScalar(node.input(index)));
  };
  Tensor distance = number(1) - number(0), delta = number(2), length;
  if (isFloat(delta.dtype()))
    length = unary(UnaryKind::Ceil, distance / delta);
  else if (node.peekDims(delta) == Dims{1})
    length = distance;
  else
    length = (distance + delta - unary(UnaryKind::Sign, delta)) / delta;
  return computedSizes(node, cast(length, DType::I64), "size", {.clamps = true},
                       "the length decides a shape, but " + obstacle)
      .front();
}

Dim rangeLength(Node &node) {
  for (size_t index = 0; index < 3; ++index)
    if (std::string obstacle;
        !node.importer.evaluator.demand(node.input(index), obstacle))
      return computedRangeLength(node, obstacle);
  auto number = [&](size_t index) { return node.floatsInput(index).front(); };
  if (number(2) == 0)
    refuse("delta must not be 0");
  if (isFloat(node.input(0).dtype()) &&
      !(node.tryDims(node.input(0)) && node.tryDims(node.input(1)) &&
        node.tryDims(node.input(2)))) {
    double length = std::ceil((number(1) - number(0)) / number(2));
    if (!(length < 0x1p62))
      refuse("the range has no finite length");
    return int64_t(std::max(length, 0.0));
  }
  int64_t delta = std::max(node.intInput(2), -INT64_MAX);
  Dim distance = node.dimInput(1) - node.dimInput(0);
  return ceilDiv(max(delta > 0 ? distance : -distance, 0), std::abs(delta));
}

Tensor range(Node &node) {
  Tensor start = asScalar(node.input(0)), delta = asScalar(node.input(2));
  asScalar(node.input(1));
  Tensor values =
      cast(iota(node.builder, rangeLength(node)), widen(start).dtype());
  if (node.peekDims(delta) != Dims{1})
    values = values * widen(delta);
  if (node.peekDims(start) != Dims{0})
    values = values + widen(start);
  return cast(values, start.dtype());
}

/// Column minus row, for the last two axes of `x`.
Tensor diagonalNumbers(const Tensor &x) {
  Tensor rows = iota(x.builder(), x.dim(-2), 1);
  return iota(x.builder(), x.dim(-1)) - rows;
}

Tensor eyeLike(Node &node) {
  Tensor x = node.inputOfRank(0, 2);
  double k = std::clamp<int64_t>(node.intAttr("k", 0), INT32_MIN, INT32_MAX);
  return cast(equal(diagonalNumbers(x), k), node.typeAttr("dtype", x.dtype()));
}

Tensor trilu(Node &node) {
  Tensor x = node.inputOfRank(0, 2, INT64_MAX);
  Tensor k = node.hasInput(1)
                 ? cast(clamp(asScalar(node.input(1)), INT32_MIN, INT32_MAX),
                        DType::I32)
                 : scalar(node.builder, 0, DType::I32);
  Tensor diagonals = diagonalNumbers(x);
  return where(node.intAttr("upper", 1) ? diagonals >= k : diagonals <= k, x,
               0);
}

Tensor oneHot(Node &node) {
  Tensor indices = cast(node.input(0), DType::I64);
  Tensor values = withShape(node.input(2), {2}, "values");
  std::optional<Dims> truncated =
      node.tryDims(cast(asScalar(node.input(1)), DType::I64));
  Dim depth = truncated ? truncated->front() : node.dimInput(1);
  requireLessEqual(node.builder, 1, depth, "depth must be positive");
  int64_t axis = normalizeAxis(node.intAttr("axis", -1), indices.rank() + 1);
  Tensor classes =
      cast(iota(node.builder, depth, indices.rank() - axis), DType::I64);
  indices = where(indices < 0,
                  indices + scalarOf(node.builder, depth, DType::I64), indices);
  Tensor off = pick(values, 0, 0), on = pick(values, 0, 1);
  return where(equal(unsqueeze(indices, {axis}), classes), on, off);
}

} // namespace

Operators generatorOperators() {
  return {
      {"Constant", constantOp}, {"ConstantOfShape", constantOfShape},
      {"EyeLike", eyeLike},     {"OneHot", oneHot},
      {"Range", range},         {"Trilu", trilu},
  };
}

} // namespace graphc::onnx

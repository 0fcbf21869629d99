// Quantisation to 8- and 16-bit integers, and products of quantised tensors.
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

bool isSingle(const Tensor &parameter) {
  return product(parameter.shape()) == Dim(1);
}

/// A scale or zero point for the tensor or each position along `axis`.
Tensor alongAxis(const Tensor &parameter, const Tensor &x, int64_t axis) {
  if (isSingle(parameter))
    return asScalar(parameter);
  return withTrailingAxes(
      withShape(parameter, {x.dim(axis)}, "a scale or zero point"),
      x.rank() - 1 - x.axis(axis));
}

/// Repeats each element along `axis` for its block, up to `extent` in all.
Tensor repeatBlocks(const Tensor &blocks, int64_t axis, int64_t size,
                    const Dim &extent) {
  Tensor single = unsqueeze(blocks, {axis + 1});
  Dims shape = single.shape();
  shape[axis + 1] = size;
  return slice(mergeAxes(broadcastTo(single, shape), axis, axis + 2), axis, 0,
               extent);
}

/// The scale or zero point in input `index`, shaped to broadcast over input 0.
Tensor parameterOf(Node &node, size_t index, DType dtype) {
  Tensor x = node.input(0), parameter = cast(node.input(index), dtype);
  int64_t axis = node.intAttr("axis", 1);
  if (node.intAttr("block_size", 0) == 0 || isSingle(parameter))
    return alongAxis(parameter, x, axis);
  axis = x.axis(axis);
  int64_t size = node.countAttr("block_size");
  Dims blocks = x.shape();
  blocks[axis] = ceilDiv(blocks[axis], size);
  return repeatBlocks(withShape(parameter, blocks, "a scale or zero point"),
                      axis, size, x.dim(axis));
}

/// Rounds halves to even, and saturates.
Tensor roundTo(DType dtype, const Tensor &x, const Operand &zeroPoint) {
  if (!isInteger(dtype))
    refuse("cannot quantise to {}", toString(dtype));
  return cast(unary(UnaryKind::Round, x) + zeroPoint, dtype);
}

Tensor quantizeLinear(Node &node) {
  DType scaleType = node.input(1).dtype();
  DType precision =
      node.typeAttr("precision", isFloat(scaleType) ? scaleType : DType::F32);
  Tensor quotient = widen(cast(node.input(0), precision)) /
                    widen(parameterOf(node, 1, precision));
  quotient = widen(cast(quotient, precision));
  if (!node.hasInput(2))
    return roundTo(node.typeAttr("output_dtype", DType::U8), quotient, 0);
  return roundTo(node.input(2).dtype(), quotient,
                 parameterOf(node, 2, quotient.dtype()));
}

Tensor dequantizeLinear(Node &node) {
  Tensor x = cast(node.input(0), DType::F32);
  if (node.hasInput(2))
    x = x - parameterOf(node, 2, DType::F32);
  return cast(x * parameterOf(node, 1, DType::F32),
              node.typeAttr("output_dtype", node.input(1).dtype()));
}

Tensor dynamicQuantizeLinear(Node &node) {
  Tensor x = node.input(0);
  Ints axes = axisRange(0, x.rank());
  Tensor least = minimum(asScalar(reduce(ReduceKind::Min, x, axes)), 0);
  Tensor most = maximum(asScalar(reduce(ReduceKind::Max, x, axes)), 0);
  Tensor scale = where(equal(least, most), 1, (most - least) / 255);
  Tensor zeroPoint = roundTo(DType::U8, -least / scale, 0);
  node.setOutput(1, scale);
  node.setOutput(2, zeroPoint);
  return roundTo(DType::U8, x / scale, cast(zeroPoint, x.dtype()));
}

/// A parameter of a matrix, for all of it or each position along `axis`.
Tensor matrixParameter(const Tensor &parameter, const Tensor &matrix,
                       int64_t axis) {
  return parameter.rank() > 1 ? parameter : alongAxis(parameter, matrix, axis);
}

/// An operand as i32, less its zero point, which lies along `axis`.
Tensor centred(Node &node, size_t index, size_t zeroPoint, int64_t axis) {
  Tensor x = cast(node.input(index), DType::I32);
  if (!node.hasInput(zeroPoint))
    return x;
  return x - matrixParameter(cast(node.input(zeroPoint), DType::I32), x, axis);
}

Tensor matMulInteger(Node &node) {
  Tensor a = centred(node, 0, 2, -2);
  return matmul(a, centred(node, 1, 3, -1));
}

Tensor convInteger(Node &node) {
  node.imageInput(0);
  Tensor x = centred(node, 0, 2, 1);
  return convolve(node, x, centred(node, 1, 3, 0));
}

/// Takes the sums of a QLinear operator to its output's scale and zero point.
Tensor requantize(Node &node, const Tensor &sums, int64_t inputAxis,
                  int64_t weightAxis) {
  auto parameter = [&](size_t index, int64_t axis) {
    return matrixParameter(cast(node.input(index), DType::F32), sums, axis);
  };
  Tensor scale = parameter(1, inputAxis);
  scale = scale * parameter(4, weightAxis);
  Tensor scaled = cast(sums, DType::F32);
  scaled = scaled * (scale / parameter(6, inputAxis));
  return roundTo(node.input(7).dtype(), scaled, parameter(7, inputAxis));
}

Tensor qLinearMatMul(Node &node) {
  Tensor a = centred(node, 0, 2, -2);
  return requantize(node, matmul(a, centred(node, 3, 5, -1)), -2, -1);
}

Tensor qLinearConv(Node &node) {
  node.imageInput(0);
  Tensor x = centred(node, 0, 2, 1);
  Tensor sums = convolve(node, x, centred(node, 3, 5, 0));
  if (node.hasInput(8))
    sums = sums + perChannel(node.input(8), sums, "the bias");
  return requantize(node, sums, 1, 1);
}

/// The first `count` fields of `bits` in each of `rows`, low bits first, as
/// f32.
Tensor unpack(const Tensor &bytes, int64_t bits, int64_t rows,
              const Dim &count) {
  if (bytes.dtype() != DType::U8)
    refuse("packed values must be u8, but are {}", toString(bytes.dtype()));
  Dim width = ceilDiv(count * bits, 8);
  Tensor fields = binary(BinaryKind::ShiftRight,
                         cast(reshape(bytes, {rows, width, 1}), DType::I32),
                         iota(bytes.builder(), 8 / bits) * bits);
  fields = binary(BinaryKind::And, fields, (1 << bits) - 1);
  return cast(slice(mergeAxes(fields, 1, 3), 1, 0, count), DType::F32);
}

Tensor matMulNBits(Node &node) {
  int64_t k = node.countAttr("K"), n = node.countAttr("N"),
          bits = node.intAttr("bits", 4);
  int64_t size = node.countAttr("block_size");
  if (bits != 2 && bits != 4 && bits != 8)
    refuse("bits is {}, but must be 2, 4 or 8", bits);
  if (node.hasInput(4))
    refuse("g_idx is not supported");
  Dim blocks = ceilDiv(k, size);
  Tensor weights =
      reshape(unpack(node.input(1), bits, n, blocks * size), {n, blocks, size});
  auto perBlock = [&](const Tensor &x) {
    return reshape(cast(x, DType::F32), {n, blocks, 1});
  };
  if (Tensor zero = node.optionalInput(3))
    weights =
        weights -
        perBlock(isFloat(zero.dtype()) ? zero : unpack(zero, bits, n, blocks));
  else
    weights = weights - (1 << (bits - 1));
  weights = slice(mergeAxes(weights * perBlock(node.input(2)), 1, 3), 1, 0, k);
  Tensor x = node.input(0);
  Tensor y = matmul(x, transpose(cast(weights, x.dtype()), {1, 0}));
  return node.hasInput(5) ? y + node.input(5) : y;
}

} // namespace

Operators quantizationOperators() {
  const char *types = "Integers of 8 bits and more";
  const char *wide = "Computed in i32";
  return {
      {"ConvInteger", convInteger, wide},
      {"DequantizeLinear", dequantizeLinear, types},
      {"DynamicQuantizeLinear", dynamicQuantizeLinear},
      {"MatMulInteger", matMulInteger, wide},
      {"QLinearConv", qLinearConv, wide},
      {"QLinearMatMul", qLinearMatMul, wide},
      {"QuantizeLinear", quantizeLinear, types},
      {"com.microsoft.MatMulNBits", matMulNBits,
       "The weights are unpacked to floats; no `g_idx`"},
  };
}

} // namespace graphc::onnx

// Quantisation to integers and back, and products of quantised tensors.
#include "lib/onnx/Contrib.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Quantization.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

bool hasBlocks(const Node &node) { return node.intAttr("block_size", 0) != 0; }

/// The scale or zero point in input `index`, shaped to broadcast over input 0.
Tensor parameterOf(Node &node, size_t index, DType dtype) {
  Tensor x = node.input(0), parameter = cast(node.input(index), dtype);
  int64_t axis = node.intAttr("axis", 1);
  return hasBlocks(node)
             ? repeatBlocks(parameter, x, axis, node.countAttr("block_size"))
             : alongAxis(parameter, x, axis);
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
  Tensor x = node.packedInput(0), zero = integerInput(node, 2);
  x = x ? x : node.input(0);
  Tensor scale = node.input(1);
  DType dtype = node.typeAttr("output_dtype", scale.dtype());
  if (dtype != scale.dtype())
    scale = cast(scale, DType::F32);
  int64_t axis = node.intAttr("axis", 1);
  if (hasBlocks(node))
    return cast(
        dequantizeBlocks(x, scale, zero, axis, node.countAttr("block_size")),
        dtype);
  zero = alongAxis(zero, x, axis);
  return cast(dequantize(x, alongAxis(scale, x, axis), zero), dtype);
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

/// The sums of a product of two inputs, each named with its zero point.
Tensor integerProduct(Node &node, size_t a, size_t aZero, size_t b,
                      size_t bZero) {
  Tensor left = centred(node.input(a), node.optionalInput(aZero), -2);
  return matmul(left, centred(node.input(b), node.optionalInput(bZero), -1));
}

Tensor integerConvolution(Node &node, size_t xZero, size_t w, size_t wZero) {
  Tensor x = centred(node.imageInput(0), node.optionalInput(xZero), 1);
  return convolve(node, x,
                  centred(node.input(w), node.optionalInput(wZero), 0));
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
  return requantize(node, integerProduct(node, 0, 2, 3, 5), -2, -1);
}

Tensor qLinearConv(Node &node) {
  Tensor sums = integerConvolution(node, 2, 3, 5);
  if (node.hasInput(8))
    sums = sums + perChannel(node.input(8), sums, "the bias");
  return requantize(node, sums, 1, 1);
}

int64_t bitsOf(const Node &node) {
  int64_t bits = node.intAttr("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    refuse("bits is {}, but must be 2, 4 or 8", bits);
  return bits;
}

/// The middle of the unsigned range, which stands in for absent zero points.
Tensor middleOf(const Node &node, int64_t bits) {
  return scalar(node.builder, 1 << (bits - 1), DType::U8);
}

Tensor matMulNBits(Node &node) {
  refuseOtherAttributes(node,
                        {"K", "N", "bits", "block_size", "accuracy_level"});
  refuseInputs(node, {{4, "g_idx"}});
  int64_t k = node.countAttr("K"), n = node.countAttr("N"), bits = bitsOf(node);
  int64_t size = node.countAttr("block_size");
  Dim blocks = ceilDiv(k, size);
  auto unpackRows = [&](const Tensor &bytes, const Dim &count) {
    if (bytes.dtype() != DType::U8)
      refuse("packed values must be u8, but are {}", toString(bytes.dtype()));
    return unpackFields(reshape(bytes, {n, ceilDiv(count * bits, 8)}), bits,
                        count);
  };
  Tensor zero = node.optionalInput(3);
  zero = !zero                   ? middleOf(node, bits)
         : isFloat(zero.dtype()) ? reshape(zero, {n, blocks})
                                 : unpackRows(zero, blocks);
  Tensor fields = slice(unpackRows(node.input(1), blocks * size), 1, 0, k);
  Tensor weights = dequantizeBlocks(fields, reshape(node.input(2), {n, blocks}),
                                    zero, 1, size);
  Tensor x = node.input(0);
  Tensor y = matmul(x, transpose(cast(weights, x.dtype()), {1, 0}));
  return node.hasInput(5) ? y + node.input(5) : y;
}

Tensor gatherBlockQuantized(Node &node) {
  refuseOtherAttributes(node,
                        {"bits", "block_size", "gather_axis", "quantize_axis"});
  Tensor table = node.packedInput(0), zero = integerInput(node, 3);
  Tensor scale = node.inputOfRank(2, 1, INT64_MAX);
  if (!table) {
    int64_t bits = bitsOf(node);
    table = node.inputOfRank(0, scale.rank());
    table = unpackFields(table, bits, table.dim(-1) * (8 / bits));
    zero = zero ? unpackFields(node.inputOfRank(3, scale.rank()), bits,
                               scale.dim(-1))
                : middleOf(node, bits);
  }
  table = dequantizeBlocks(table, scale, zero, node.intAttr("quantize_axis", 1),
                           node.countAttr("block_size", 128));
  int64_t axis = table.axis(node.intAttr("gather_axis", 0));
  Tensor indices = node.input(1), rows = gather(table, indices, axis);
  Tensor extent = numberLike(indices, table.dim(axis));
  Tensor inside = (indices >= -extent) & (indices < extent);
  return where(withTrailingAxes(inside, table.rank() - 1 - axis), rows, 0);
}

} // namespace

Operators quantizationOperators() {
  const char *narrow = "Integers; under 8 bits only as weights";
  const char *wide = "Integers of 8 bits and more";
  return {
      {"ConvInteger",
       [](Node &node) { return integerConvolution(node, 2, 1, 3); }},
      {"DequantizeLinear", dequantizeLinear, narrow},
      {"DynamicQuantizeLinear", dynamicQuantizeLinear},
      {"MatMulInteger",
       [](Node &node) { return integerProduct(node, 0, 2, 1, 3); }},
      {"QLinearConv", qLinearConv},
      {"QLinearMatMul", qLinearMatMul},
      {"QuantizeLinear", quantizeLinear, wide},
      {"com.microsoft.DequantizeLinear", dequantizeLinear, narrow},
      {"com.microsoft.GatherBlockQuantized", gatherBlockQuantized, "Integers"},
      {"com.microsoft.MatMulNBits", matMulNBits,
       "No `g_idx` or prepacked weights; `accuracy_level` is ignored"},
      {"com.microsoft.QuantizeLinear", quantizeLinear, wide},
  };
}

} // namespace graphc::onnx

// Layers that onnxruntime's optimiser fuses, and their quantised forms.
#include "lib/onnx/Contrib.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Quantization.h"

namespace graphc::onnx {
namespace {

/// The activation that the node names, with its `alpha`, `beta` and `gamma`.
Tensor activate(Node &node, const Tensor &x,
                ArrayRef<AttributeProto> attributes) {
  static constexpr const char *kNames[] = {
      "Identity",    "Relu",      "LeakyRelu", "Sigmoid",
      "HardSigmoid", "HardSwish", "Tanh",      "Elu",
      "Selu",        "Softplus",  "Softsign",  "ThresholdedRelu"};
  return node.apply(kNames[node.choiceAttr("activation", kNames)], x,
                    attributes)[0];
}

Tensor fusedGemm(Node &node) {
  std::vector<AttributeProto> attributes;
  for (const char *name : {"alpha", "beta", "gamma"})
    if (std::string own = text("activation_{}", name);
        node.hasAttr(own.c_str()))
      attributes.push_back(floatAttribute(name, node.floatAttr(own.c_str())));
  Tensor inputs[] = {node.input(0), node.input(1), node.optionalInput(2)};
  return activate(node, node.apply("Gemm", inputs, node.proto.attributes)[0],
                  attributes);
}

Tensor fusedConv(Node &node) {
  Tensor inputs[] = {node.input(0), node.input(1), node.optionalInput(2)};
  Tensor y = node.apply("Conv", inputs, node.proto.attributes)[0];
  if (node.hasInput(3))
    y = y + node.input(3);
  std::vector<double> numbers;
  if (node.hasAttr("activation_params"))
    numbers = node.floatsAttr("activation_params");
  if (node.stringAttr("activation", "") == "Clip") {
    if (numbers.size() != 2)
      refuse("Clip needs two activation_params, but has {}", numbers.size());
    return clamp(y, numbers[0], numbers[1]);
  }
  std::vector<AttributeProto> attributes;
  for (auto [name, number] : llvm::zip(std::array{"alpha", "beta"}, numbers))
    attributes.push_back(floatAttribute(name, number));
  return activate(node, y, attributes);
}

Tensor withBias(const Node &node, const Tensor &y, size_t index) {
  return node.hasInput(index) ? y + node.input(index) : y;
}

Tensor matMulIntegerToFloat(Node &node) {
  Quantized a{node.input(0), node.input(2), node.optionalInput(4)};
  Quantized b{node.input(1), node.input(3), node.optionalInput(5)};
  // onnxruntime would apply such a vector to the columns, and MatMulInteger to
  // the rows.
  if (a.scale.rank() == 1 && a.scale.dim(0) != 1)
    refuse("a vector as a_scale is not supported");
  return withBias(node, matmul(a, b), 6);
}

Tensor dynamicQuantizeMatMul(Node &node) {
  std::vector<Tensor> a =
      node.apply("DynamicQuantizeLinear", node.input(0), {}, 3);
  Quantized b{node.input(1), node.input(2), node.optionalInput(3)};
  return withBias(node, matmul(Quantized{a[0], a[1], a[2]}, b), 4);
}

/// Inputs 2 to 6 are the tables of words, positions and segments, and the
/// norm's scale and shift. `weight` reads one of them.
Tensor embedAndNormalize(Node &node, const Tensor &positionIds,
                         llvm::function_ref<Tensor(size_t)> weight) {
  refuseOtherAttributes(node, {"epsilon", "mask_index_type"});
  Tensor ids = node.inputOfRank(0, 2), sum = gather(weight(2), ids, 0);
  Tensor positions = weight(3);
  if (!positionIds)
    requireLessEqual(
        node.builder, ids.dim(1), positions.dim(0),
        text("the model has only {} positions", positions.dim(0).pretty()));
  sum =
      sum + (positionIds ? node.apply("Gather", {positions, positionIds}, {})[0]
                         : slice(positions, 0, 0, ids.dim(1)));
  if (node.hasInput(1))
    sum = sum + gather(weight(4), node.input(1), 0);
  node.setOutput(2, sum);

  Tensor kept =
      node.hasInput(7)
          ? equal(withShape(node.input(7), ids.shape(), "the mask"), 1)
          : broadcastTo(scalar(node.builder, 0, DType::Bool), ids.shape());
  node.setOutput(
      1, squeeze(reduce(ReduceKind::Sum, cast(kept, DType::I32), {1}), {1}));
  Tensor inputs[] = {sum, weight(5), weight(6)};
  return node.apply(
      "LayerNormalization", inputs,
      floatAttribute("epsilon", node.floatAttr("epsilon", 1e-12f)))[0];
}

Tensor embedLayerNormalization(Node &node) {
  refuseInputs(node, {}, 9);
  return embedAndNormalize(node, node.optionalInput(8),
                           [&](size_t index) { return node.input(index); });
}

Tensor qEmbedLayerNormalization(Node &node) {
  return embedAndNormalize(node, {}, [&](size_t index) {
    Tensor scale = asScalar(node.input(index + 6));
    return dequantize(node.input(index), scale,
                      asScalar(node.input(index + 11)));
  });
}

//===- Operators from integers to integers --------------------------------===//

/// The input `index`, whose scale and zero point follow it, in floats.
Tensor realInput(const Node &node, size_t index) {
  Tensor x = node.input(index), scale = asScalar(node.input(index + 1));
  Tensor zero = node.optionalInput(index + 2);
  return dequantize(x, scale, zero ? asScalar(zero) : zero);
}

/// Quantises by the scale in input `index` and the zero point after it. Without
/// one, the type is that of input 0.
Tensor quantizeResult(const Node &node, const Tensor &y, size_t index) {
  Tensor steps = y / asScalar(node.input(index));
  Tensor zero = node.optionalInput(index + 1);
  if (!zero)
    return roundTo(node.input(0).dtype(), steps, 0);
  return roundTo(zero.dtype(), steps, cast(asScalar(zero), y.dtype()));
}

/// The standard operator whose name follows "QLinear".
Tensor qLinearUnary(Node &node) {
  bool channelsLast = node.intAttr("channels_last", 0);
  // onnxruntime divides a window that overhangs otherwise than ONNX does.
  if (node.intAttr("ceil_mode", 0) && node.intAttr("count_include_pad", 0))
    refuse("ceil_mode with count_include_pad is not supported");
  Tensor x = realInput(node, 0);
  std::string type = node.proto.type.substr(llvm::StringRef("QLinear").size());
  Tensor y = node.apply(type.c_str(), channelsLast ? moveAxis(x, -1, 1) : x,
                        node.proto.attributes)[0];
  return quantizeResult(node, channelsLast ? moveAxis(y, 1, -1) : y, 3);
}

template <BinaryKind kind>
Tensor qLinearBinary(Node &node) {
  Tensor a = realInput(node, 0);
  return quantizeResult(node, binary(kind, a, realInput(node, 3)), 6);
}

Tensor qLinearSoftmax(Node &node) {
  Tensor x = realInput(node, 0);
  int64_t axis = x.axis(node.intAttr("axis", -1));
  Ints axes = axisRange(axis, node.intAttr("opset") < 13 ? x.rank() : axis + 1);
  return quantizeResult(node, create<graph::SoftmaxOp>(x, axes, false), 3);
}

Tensor qLinearConcat(Node &node) {
  std::vector<Tensor> parts{realInput(node, 2)};
  for (size_t index = 5; index < node.inputCount(); index += 3)
    parts.push_back(realInput(node, index));
  return quantizeResult(node, concat(parts, node.intAttr("axis")), 0);
}

Tensor qLinearWhere(Node &node) {
  Tensor a = realInput(node, 1);
  return quantizeResult(node, where(node.input(0), a, realInput(node, 4)), 7);
}

Tensor qGemm(Node &node) {
  auto operand = [&](size_t index, const char *flag, int64_t axis) {
    Tensor x = node.inputOfRank(index, 2);
    return centred(node.intAttr(flag, 0) ? transpose(x, {1, 0}) : x,
                   node.optionalInput(index + 2), axis);
  };
  Tensor a = operand(0, "transA", 0);
  Tensor sums = withBias(node, matmul(a, operand(3, "transB", 1)), 6);
  Tensor scale = asScalar(node.input(1)) * node.floatAttr("alpha", 1);
  scale = scale * alongAxis(node.input(4), sums, 1);
  Tensor y = cast(sums, scale.dtype()) * scale;
  return node.hasInput(7) ? quantizeResult(node, y, 7) : y;
}

} // namespace

Operators contribLayerOperators() {
  return {
      {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
      {"com.microsoft.EmbedLayerNormalization", embedLayerNormalization},
      {"com.microsoft.FusedConv", fusedConv},
      {"com.microsoft.FusedGemm", fusedGemm},
      {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
      {"com.microsoft.QEmbedLayerNormalization", qEmbedLayerNormalization},
      {"com.microsoft.QGemm", qGemm},
      {"com.microsoft.QLinearAdd", qLinearBinary<BinaryKind::Add>},
      {"com.microsoft.QLinearAveragePool", qLinearUnary},
      {"com.microsoft.QLinearConcat", qLinearConcat},
      {"com.microsoft.QLinearGlobalAveragePool", qLinearUnary},
      {"com.microsoft.QLinearLeakyRelu", qLinearUnary},
      {"com.microsoft.QLinearMul", qLinearBinary<BinaryKind::Mul>},
      {"com.microsoft.QLinearSigmoid", qLinearUnary},
      {"com.microsoft.QLinearSoftmax", qLinearSoftmax},
      {"com.microsoft.QLinearWhere", qLinearWhere},
  };
}

} // namespace graphc::onnx

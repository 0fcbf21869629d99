// Activation functions. Their comparisons are written so that NaN stays NaN.
#include "lib/onnx/Operators.h"

namespace graphc::onnx {
namespace {

Tensor sigmoid(const Tensor &x) { return unary(UnaryKind::Sigmoid, x); }
Tensor softplus(const Tensor &x) { return unary(UnaryKind::Softplus, x); }
Tensor tanh(const Tensor &x) { return unary(UnaryKind::Tanh, x); }

Tensor exponentialBelowZero(const Tensor &x, double alpha) {
  return where(x < 0, unary(UnaryKind::Expm1, x) * alpha, x);
}

Tensor elu(Node &node) {
  return exponentialBelowZero(node.input(0), node.floatAttr("alpha", 1));
}

Tensor selu(Node &node) {
  return exponentialBelowZero(node.input(0),
                              node.floatAttr("alpha", 1.67326319f)) *
         node.floatAttr("gamma", 1.05070102f);
}

Tensor celu(Node &node) {
  Tensor x = node.input(0);
  double alpha = node.floatAttr("alpha", 1);
  return where(x < 0, unary(UnaryKind::Expm1, x / alpha) * alpha, x);
}

Tensor leakyRelu(Node &node) {
  Tensor x = node.input(0);
  return where(x < 0, x * node.floatAttr("alpha", 0.01f), x);
}

Tensor prelu(Node &node) {
  Tensor x = node.input(0);
  return where(x < 0, x * node.input(1), x);
}

Tensor thresholdedRelu(Node &node) {
  Tensor x = node.input(0);
  return where(x <= node.floatAttr("alpha", 1), 0, x);
}

Tensor hardSigmoid(Node &node) {
  return clamp(node.input(0) * node.floatAttr("alpha", 0.2f) +
                   node.floatAttr("beta", 0.5f),
               0, 1);
}

Tensor hardSwish(Node &node) {
  Tensor x = node.input(0);
  return x * clamp(x * (1.0 / 6) + 0.5, 0, 1);
}

Tensor swish(const Tensor &x, double alpha) {
  return x * sigmoid(alpha == 1 ? x : x * alpha);
}

Tensor mish(Node &node) {
  return node.input(0) * tanh(softplus(node.input(0)));
}

Tensor softsign(Node &node) {
  Tensor x = node.input(0);
  return x / (unary(UnaryKind::Abs, x) + 1);
}

Tensor shrink(Node &node) {
  Tensor input = node.input(0);
  Tensor x = isFloat(input.dtype()) ? input : cast(input, DType::F32);
  double bias = node.floatAttr("bias", 0),
         limit = node.floatAttr("lambd", 0.5f);
  return cast(where(x < -limit, x + bias, where(x <= limit, 0, x - bias)),
              input.dtype());
}

Tensor gelu(Node &node) {
  bool approximate = node.choiceAttr("approximate", {"none", "tanh"});
  return create<graph::GeluOp>(node.input(0), approximate);
}

template <bool approximate>
Tensor biasGelu(Node &node) {
  Tensor x = node.input(0);
  return create<graph::GeluOp>(node.hasInput(1) ? x + node.input(1) : x,
                               approximate);
}

/// Before opset 13 these operators work on all the axes from `axis` on.
Ints softmaxAxes(Node &node) {
  Tensor x = node.input(0);
  if (node.opset() >= 13)
    return {x.axis(node.intAttr("axis", -1))};
  return axisRange(x.axis(node.intAttr("axis", 1)), x.rank());
}

template <bool log>
Tensor softmax(Node &node) {
  return create<graph::SoftmaxOp>(node.input(0), softmaxAxes(node), log);
}

Tensor hardmax(Node &node) {
  Tensor x = node.input(0);
  Ints axes = softmaxAxes(node);
  int64_t axis = axes.front();
  Tensor rows = mergeAxes(x, axis, axes.back() + 1);
  if (rows.dim(axis) == Dim(0))
    return x;
  Tensor best = createOfKind<graph::ArgReduceOp>(ReduceKind::Max, rows,
                                                 uint64_t(axis), false);
  Tensor positions = iota(node.builder, rows.dim(axis), rows.rank() - 1 - axis);
  return reshape(cast(equal(cast(best, DType::I32), positions), x.dtype()),
                 x.shape());
}

} // namespace

Operators activationOperators() {
  return {
      {"Celu", celu},
      {"Elu", elu},
      {"Gelu", gelu},
      {"HardSigmoid", hardSigmoid},
      {"HardSwish", hardSwish},
      {"Hardmax", hardmax},
      {"LeakyRelu", leakyRelu},
      {"LogSoftmax", softmax<true>},
      {"Mish", mish},
      {"PRelu", prelu},
      {"Relu", [](Node &node) { return maximum(node.input(0), 0); }},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", [](Node &node) { return sigmoid(node.input(0)); }},
      {"Softmax", softmax<false>},
      {"Softplus", [](Node &node) { return softplus(node.input(0)); }},
      {"Softsign", softsign},
      {"Swish",
       [](Node &node) {
         return swish(node.input(0), node.floatAttr("alpha", 1));
       }},
      {"Tanh", [](Node &node) { return tanh(node.input(0)); }},
      {"ThresholdedRelu", thresholdedRelu},
      {"com.microsoft.BiasGelu", biasGelu<false>},
      {"com.microsoft.FastGelu", biasGelu<true>},
      {"com.microsoft.Gelu", gelu},
      {"com.microsoft.QuickGelu",
       [](Node &node) {
         return swish(node.input(0), node.floatAttr("alpha", 1.702f));
       }},
  };
}

} // namespace graphc::onnx

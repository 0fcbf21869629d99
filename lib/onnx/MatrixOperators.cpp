// Matrix products.
#include "lib/onnx/Operators.h"

#include <cmath>

namespace graphc::onnx {
namespace {

Tensor scaledBy(Node &node, const char *attribute, const Tensor &x) {
  double factor = node.floatAttr(attribute, 1);
  if (!isFloat(x.dtype()) && factor != std::floor(factor))
    refuse("{} is {}, but must be whole for integers", attribute, factor);
  return factor == 1 ? x : x * factor;
}

Tensor gemm(Node &node) {
  auto operand = [&](size_t index, const char *flag) {
    Tensor matrix = node.inputOfRank(index, 2);
    return node.intAttr(flag, 0) ? transpose(matrix, {1, 0}) : matrix;
  };
  Tensor a = operand(0, "transA"), b = operand(1, "transB");
  Tensor y = scaledBy(node, "alpha", matmul(a, b));
  if (!node.hasInput(2) || node.floatAttr("beta", 1) == 0)
    return y;
  return y + broadcastTo(scaledBy(node, "beta", node.input(2)), y.shape());
}

} // namespace

Operators matrixOperators() {
  return {
      {"Gemm", gemm},
      {"MatMul",
       [](Node &node) { return matmul(node.input(0), node.input(1)); }},
  };
}

} // namespace graphc::onnx

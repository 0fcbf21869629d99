// Matrix products.
#include "lib/onnx/Einsum.h"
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

Tensor operand(Node &node, const Tensor &x, const char *flag) {
  return node.intAttr(flag, 0) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
}

Tensor gemm(Node &node) {
  Tensor a = operand(node, node.inputOfRank(0, 2), "transA");
  Tensor b = operand(node, node.inputOfRank(1, 2), "transB");
  Tensor y = scaledBy(node, "alpha", matmul(a, b));
  if (!node.hasInput(2) || node.floatAttr("beta", 1) == 0)
    return y;
  return y + broadcastTo(scaledBy(node, "beta", node.input(2)), y.shape());
}

Tensor fusedMatMul(Node &node) {
  auto batched = [&](size_t index, const char *flag) {
    Tensor x = node.input(index);
    return node.intAttr(flag, 0) ? moveAxis(x, 0, -2) : x;
  };
  Tensor a = operand(node, batched(0, "transBatchA"), "transA");
  Tensor b = operand(node, batched(1, "transBatchB"), "transB");
  return scaledBy(node, "alpha", matmul(a, b));
}

} // namespace

Operators matrixOperators() {
  return {
      {"Einsum",
       [](Node &node) {
         return einsum(node.stringAttr("equation"), node.allInputs());
       }},
      {"com.microsoft.FusedMatMul", fusedMatMul},
      {"Gemm", gemm},
      {"MatMul",
       [](Node &node) { return matmul(node.input(0), node.input(1)); }},
  };
}

} // namespace graphc::onnx

// Matrix products.
#include "dialects/graph/Indexing.h"
#include "lib/onnx/ControlFlow.h"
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

/// Clears column `k` below the diagonal, after swapping its largest element up.
/// `carried` is the matrices, [batch, n, n], and their determinants so far.
StepResult eliminate(const Dim &k, ArrayRef<Tensor> carried) {
  Tensor x = carried[0], rows = iota(x.builder(), x.dim(1), 1);
  Tensor here = numberLike(rows, k);
  Tensor sizes =
      where(rows >= here, unary(UnaryKind::Abs, slice(x, 2, k, 1)), -1);
  Tensor best = cast(
      createOfKind<graph::ArgReduceOp>(ReduceKind::Max, sizes, uint64_t(1)),
      DType::I32);
  Tensor sources =
      where(equal(rows, here), best, where(equal(rows, best), here, rows));
  x = {x.builder(),
       graph::takeAlongAxis(x.builder(), x.value(),
                            broadcastTo(sources, x.shape()).value(), 1)};
  Tensor row = slice(x, 1, k, 1), pivot = slice(row, 2, k, 1);
  Tensor factors =
      where(equal(pivot, 0) | (rows <= here), 0, slice(x, 2, k, 1) / pivot);
  return {{x - factors * row,
           carried[1] * where(equal(best, here), pivot, -pivot)}};
}

Tensor det(Node &node) {
  Tensor x = node.inputOfRank(0, 2, INT64_MAX);
  Dims batch = x.shape();
  batch.pop_back_n(2);
  Dim count = product(batch), n = x.dim(-1);
  Tensor matrices =
      reshape(widen(withShape(x, join(batch, {n, n}), "X")), {count, n, n});
  Tensor result = broadcastTo(numberLike(matrices, 1), {count, 1, 1});
  if (n != Dim(0))
    result = repeat(node, n, {matrices, result}, eliminate)[1];
  return cast(reshape(result, batch), x.dtype());
}

} // namespace

Operators matrixOperators() {
  return {
      {"Det", det},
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

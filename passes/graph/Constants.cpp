#include "passes/graph/Constants.h"

#include "dialects/graph/Convolutions.h"
#include "lib/support/MappedPages.h"
#include "passes/graph/Permutation.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {

ConstantOp sourceConstant(Value value) {
  while (auto view = value.getDefiningOp<ViewOpInterface>())
    value = view->getOperand(0);
  return value.getDefiningOp<ConstantOp>();
}

std::optional<double> splatValue(Value value) {
  // Rules ask often, and weights are not worth reading for them.
  constexpr int64_t kMostElements = 4096;
  ConstantOp constant = sourceConstant(value);
  if (!constant || !isFloat(dtypeOf(value)))
    return std::nullopt;
  int64_t count = constant.getType().getNumElements();
  if (count == 0 || count > kMostElements)
    return std::nullopt;
  HostTensor tensor = constant.getTensor();
  double first = tensor.getFloat(0);
  for (int64_t i = 1; i < count; ++i)
    if (double x = tensor.getFloat(i);
        x != first || std::signbit(x) != std::signbit(first))
      return std::nullopt;
  return first;
}

double largestMagnitude(ConstantOp constant) {
  HostTensor tensor = constant.getTensor();
  const float *floats =
      tensor.dtype() == DType::F32 ? tensor.data<float>() : nullptr;
  double largest = 0;
  for (int64_t i = 0, count = tensor.elementCount(); i < count; ++i)
    if (double x = std::fabs(floats ? floats[i] : tensor.getFloat(i));
        x > largest && std::isfinite(x))
      largest = x;
  releasePages(tensor.data(), tensor.byteCount());
  return largest;
}

bool allElements(ConstantOp constant, function_ref<bool(double)> passes) {
  HostTensor tensor = constant.getTensor();
  return llvm::all_of(llvm::seq(tensor.elementCount()),
                      [&](int64_t i) { return passes(tensor.getFloat(i)); });
}

SmallVector<int64_t> packedOrder(OpOperand &use) {
  if (use.getOperandNumber() != 1)
    return {};
  Permutation order = identityOrder(rankOf(use.get()));
  if (isa<MatmulOp>(use.getOwner())) {
    std::swap(order.back(), order.end()[-2]);
    return order;
  }
  if (!hasThinGroups(use.getOwner()))
    return {};
  // A thread's vector runs along the result's channels.
  std::rotate(order.begin(), order.begin() + 1, order.end());
  return order;
}

bool isPacked(OpOperand &use) {
  auto transpose = use.get().getDefiningOp<TransposeOp>();
  return transpose &&
         llvm::equal(invert(transpose.getOrder()), packedOrder(use));
}

constexpr StringLiteral kStoredAttr = "graph.stored";

void markStored(Value value) {
  value.getDefiningOp()->setAttr(kStoredAttr,
                                 UnitAttr::get(value.getContext()));
}

bool isMarkedStored(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->hasAttr(kStoredAttr);
}

} // namespace graphc::graph

#include "passes/graph/Sensitivity.h"

using namespace mlir;

namespace graphc::graph {
namespace {

bool isUnary(Operation *op, ArrayRef<UnaryKind> kinds) {
  auto unary = dyn_cast<UnaryOp>(op);
  return unary && llvm::is_contained(kinds, unary.getKind());
}

OpSet findSources(Block &block, function_ref<bool(Operation *)> isSink) {
  OpSet sources;
  for (Operation &op : llvm::reverse(block))
    if (isSink(&op) ||
        (sources.contains(&op) &&
         !isa<ConvOp, ConvTransposeOp, MatmulOp, AttentionOp>(op)))
      for (Value operand : op.getOperands())
        if (operand.getDefiningOp() && isGraphTensor(operand.getType()) &&
            isFloat(dtypeOf(operand)))
          sources.insert(operand.getDefiningOp());
  return sources;
}

} // namespace

OpSet findRounded(Block &block) {
  return findSources(block, [](Operation *op) {
    using enum UnaryKind;
    auto cast = dyn_cast<CastOp>(op);
    return isUnary(op, {Floor, Ceil, Round, Trunc}) ||
           isa<BitcastOp, SortOp>(op) ||
           (cast && isInteger(dtypeOf(cast.getTo())));
  });
}

OpSet findAngles(Block &block) {
  return findSources(block, [](Operation *op) {
    return isUnary(op, {UnaryKind::Sin, UnaryKind::Cos, UnaryKind::Tan});
  });
}

} // namespace graphc::graph

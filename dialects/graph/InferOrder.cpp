// Type inference for sorting and searching.
#include "dialects/graph/Inference.h"

using namespace mlir;

namespace graphc::graph {

/// Positions are i32, so no axis has a use for longer runs.
static LogicalResult checkRun(int64_t run, int64_t least, Inference &infer) {
  if (run < least || run > INT32_MAX)
    return infer.fail("cannot sort in runs of {}", run);
  return success();
}

GRAPHC_INFER(SortOp) {
  auto run = inherentAttr(op, "run", op.getRunAttr());
  if (!infer.isAxis(op.getAxis(), op.getInput()) ||
      (run && failed(checkRun(run.getInt(), 0, infer))))
    return failure();
  return infer.give(shapeOf(op.getInput()), DType::I32);
}

GRAPHC_INFER(MergeRunsOp) {
  Value keys = op.getKeys(), order = op.getOrder();
  if (!infer.isAxis(op.getAxis(), keys) ||
      failed(checkRun(op.getRun(), 1, infer)) ||
      !infer.haveOneShape("merging", keys, order) ||
      !infer.takes("merging", keys,
                   dtypeOf(keys) == DType::I32 || dtypeOf(keys) == DType::I64))
    return failure();
  if (dtypeOf(order) != DType::I32)
    return infer.fail("an order must be i32, not {}", toString(dtypeOf(order)));
  return infer.giveTypeOf(order);
}

GRAPHC_INFER(SearchOp) {
  for (Value operand : op.getOperands())
    if (!infer.takes("search", operand, dtypeOf(operand) == DType::I32))
      return failure();
  if (rankOf(op.getSorted()) != 1)
    return infer.fail("only a vector can be searched, not {}",
                      prettyShape(op.getSorted()));
  return infer.giveTypeOf(op.getValues());
}

} // namespace graphc::graph

#include "dialects/graph/ShaderOp.h"

#define GET_OP_CLASSES
#include "dialects/graph/ShaderOp.cpp.inc"

mlir::LogicalResult graphc::graph::ShaderOp::verify() {
  if (getNumResults() == 0 || getGrid().size() != 3)
    return emitError("a shader needs a result, and a grid of three axes");
  if (!getOffsets().empty() && getOffsets().size() != getConstants().size())
    return emitError("a shader needs an offset for each constant, or none");
  int64_t previous = -1;
  for (int64_t result : getZeroed())
    if (result <= std::exchange(previous, result) || result >= getNumResults())
      return emitError("`zeroed` must number results, in ascending order");
  return mlir::success();
}

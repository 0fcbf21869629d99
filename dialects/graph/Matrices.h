#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// Whether `op` leaves the last two axes alone.
inline bool keepsMatrices(ReshapeOp op) {
  Dims from = shapeOf(op.getInput());
  return from.size() >= 2 && op.getShape().size() >= 2 &&
         llvm::ArrayRef(from).take_back(2) == op.getShape().take_back(2);
}

} // namespace graphc::graph

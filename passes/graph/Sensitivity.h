// Finds the values in which a small error can become a large one.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

using OpSet = llvm::DenseSet<mlir::Operation *>;

/// The ops whose floats are turned into whole numbers, back to the contractions
/// that they come from.
OpSet findRounded(mlir::Block &block);

/// The same for the angles of `sin`, `cos` and `tan`.
OpSet findAngles(mlir::Block &block);

} // namespace graphc::graph

// The expansion of `graph.resize`.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

/// Gathers and, for interpolation, weighted sums of them. The tables of indices
/// and weights are arithmetic on `iota`, which folds when the extents are
/// static.
mlir::Value expandResize(ResizeOp op, GraphBuilder &builder);

} // namespace graphc::graph

// Proves that a mask depends only on which side of a diagonal a score lies.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// Element [..., i, j] is `seen` where j <= i + offset, and `unseen` elsewhere.
struct Triangle {
  Dim offset;
  double seen, unseen;
};

/// Understands constants, comparisons of positions, and views and elementwise
/// functions of those.
std::optional<Triangle> asTriangle(mlir::Value mask);

/// Whether the same reasoning shows every element of `condition` to be true.
bool alwaysHolds(mlir::Value condition);

} // namespace graphc::graph

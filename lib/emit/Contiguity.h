// Which axes of a value run along memory. This guides choices for speed only.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::emit {

/// Bytes of the tensors that computing a value reads, by how their addresses
/// move when one of its axes advances.
struct Traffic {
  double contiguous = 0, strided = 0;
};

/// Looks through elementwise ops and data movement, as far as `isStored` says.
Traffic trafficAlong(mlir::Value tensor, size_t axis,
                     llvm::function_ref<bool(mlir::Value)> isStored = nullptr);

/// The last axis whose extent is not 1, if there is one.
std::optional<size_t> innermostAxis(llvm::ArrayRef<Dim> shape);

/// Views, `pad` and `concat`.
bool onlyMovesData(mlir::Operation *op);

/// The most elements that a value can have.
double maxElements(mlir::Value tensor);

} // namespace graphc::emit

// What kernels cannot compute. docs/limits.md lists it.
#pragma once

#include "dialects/graph/GraphOps.h"
#include "runtime/Target.h"

namespace graphc::emit {

/// Refuses a tensor that no kernel for `target` can hold.
mlir::LogicalResult checkTensor(mlir::Value tensor, mlir::Location location,
                                const Target &target);

/// Refuses, in the user's terms, what no kernel for `target` can compute.
mlir::LogicalResult checkLimits(graph::FusionOp fusion, const Target &target);

mlir::InFlightDiagnostic refusePositions(mlir::Location location);

} // namespace graphc::emit

// The pass that turns fusions into kernels.
#pragma once

#include "mlir/Pass/Pass.h"

namespace graphc {

/// Replaces each `graph.fusion` with a `kernel.launch`. Equal fusions share one
/// `kernel.func`, which is named after the first one's source node.
std::unique_ptr<mlir::Pass> createGenerateKernelsPass();

void registerCodegenPasses();

} // namespace graphc

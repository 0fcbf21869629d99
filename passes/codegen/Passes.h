// The passes that turn fusions and shaders into kernels.
#pragma once

#include "mlir/Pass/Pass.h"

namespace graphc {

/// Replaces each `graph.fusion` with a `kernel.launch`. Equal fusions share one
/// `kernel.func`, which is named after the first one's source node.
std::unique_ptr<mlir::Pass> createGenerateKernelsPass();

/// Does the same for each `graph.shader`. It comes first, as it adds fusions.
std::unique_ptr<mlir::Pass> createLaunchShadersPass();

void registerCodegenPasses();

} // namespace graphc

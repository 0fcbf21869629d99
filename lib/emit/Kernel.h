// From a fusion to its kernel.
#pragma once

#include "dialects/kernel/KernelOps.h"
#include "lib/emit/Emitter.h"

namespace graphc::emit {

/// The emitter's default with the fusion's own settings.
mlir::FailureOr<Config> chooseConfig(const Emitter &emitter,
                                     graph::FusionOp fusion,
                                     const Target &target);

/// A kernel that belongs to no module yet, or null after a diagnostic.
mlir::OwningOpRef<kernel::FuncOp> generateKernel(graph::FusionOp fusion,
                                                 llvm::StringRef name,
                                                 const Target &target);

} // namespace graphc::emit

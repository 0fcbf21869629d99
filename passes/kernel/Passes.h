// Passes on kernels, between the emitters and SPIR-V.
#pragma once

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace graphc {

/// These two run on a `kernel.func`.
std::unique_ptr<mlir::Pass> createEmulateInt64Pass();
std::unique_ptr<mlir::Pass> createPruneKernelPass();

/// Replaces each kernel of a module by what `compileToSpirv` would serialise.
std::unique_ptr<mlir::Pass> createLowerToSpirvPass();

/// Makes the kernels of a module ready for `compileToSpirv`.
void buildKernelPipeline(mlir::OpPassManager &pm);

void registerKernelPasses();

} // namespace graphc

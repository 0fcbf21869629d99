#include "passes/kernel/Passes.h"

#include "dialects/kernel/KernelOps.h"

namespace graphc {

void buildKernelPipeline(mlir::OpPassManager &pm) {
  mlir::OpPassManager &kernels = pm.nest<kernel::FuncOp>();
  kernels.addPass(createEmulateInt64Pass());
  kernels.addPass(createPruneKernelPass());
}

void registerKernelPasses() {
  mlir::registerPass(createEmulateInt64Pass);
  mlir::registerPass(createPruneKernelPass);
  mlir::registerPass(createLowerToSpirvPass);
}

} // namespace graphc

#include "passes/fusion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

void graphc::buildFusionPipeline(mlir::OpPassManager &pm, bool fuse) {
  pm.addNestedPass<mlir::func::FuncOp>(createExpandAttentionPass());
  pm.addNestedPass<mlir::func::FuncOp>(createSplitReductionsPass());
  pm.addNestedPass<mlir::func::FuncOp>(createSplitScansPass());
  pm.addNestedPass<mlir::func::FuncOp>(createSplitConcatsPass());
  pm.addNestedPass<mlir::func::FuncOp>(createLowerSortsPass());
  pm.addNestedPass<mlir::func::FuncOp>(
      createPackFragmentsPass(/*constants=*/false));
  pm.addNestedPass<mlir::func::FuncOp>(mlir::createCSEPass());
  pm.addNestedPass<mlir::func::FuncOp>(createBypassShaderViewsPass());
  pm.addNestedPass<mlir::func::FuncOp>(createFusePass(fuse));
  pm.addNestedPass<mlir::func::FuncOp>(createOrderKernelsPass());
}

void graphc::registerFusionPasses() {
  mlir::registerPass(createExpandAttentionPass);
  mlir::registerPass([] { return createSplitReductionsPass(); });
  mlir::registerPass(createSplitScansPass);
  mlir::registerPass(createSplitConcatsPass);
  mlir::registerPass(createLowerSortsPass);
  mlir::registerPass(
      [] { return createPackFragmentsPass(/*constants=*/true); });
  mlir::registerPass(createBypassShaderViewsPass);
  mlir::registerPass([] { return createFusePass(); });
  mlir::registerPass(createOrderKernelsPass);
}

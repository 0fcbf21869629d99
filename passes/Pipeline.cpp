#include "passes/Pipeline.h"

#include "dialects/graph/GraphDialect.h"
#include "dialects/kernel/KernelOps.h"
#include "dialects/schedule/ScheduleOps.h"
#include "passes/autodiff/Passes.h"
#include "passes/codegen/Passes.h"
#include "passes/control/Passes.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Passes.h"
#include "passes/kernel/Passes.h"
#include "passes/schedule/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/Passes.h"

namespace graphc {

void buildPreparation(mlir::OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createOutlineStagesPass());
  buildGraphPreparation(pm, {options.f16, options.channelsLast});
}

void buildPacking(mlir::OpPassManager &pm) {
  buildGraphCompletion(pm);
  pm.addNestedPass<mlir::func::FuncOp>(
      createPackFragmentsPass(/*constants=*/true));
  pm.addNestedPass<mlir::func::FuncOp>(mlir::createCSEPass());
  pm.addPass(createFoldConstantsPass());
}

void buildFusion(mlir::OpPassManager &pm, const PipelineOptions &options) {
  buildFusionPipeline(pm, options.fuse);
  pm.addPass(createInlineStagesPass());
}

void buildPhase(mlir::OpPassManager &pm, Phase phase,
                const PipelineOptions &options) {
  switch (phase) {
  case Phase::Graph:
    return;
  case Phase::Optimized:
    buildPreparation(pm, options);
    buildPacking(pm);
    buildFusion(pm, options);
    return;
  case Phase::Kernel:
    pm.addPass(createLaunchShadersPass());
    pm.addPass(createGenerateKernelsPass());
    buildKernelPipeline(pm);
    return;
  case Phase::Schedule:
    buildSchedulePipeline(pm);
    return;
  }
}

void registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<graph::GraphDialect, kernel::KernelDialect,
                  schedule::ScheduleDialect>();
  registry.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect,
                  mlir::math::MathDialect, mlir::scf::SCFDialect,
                  mlir::spirv::SPIRVDialect, mlir::vector::VectorDialect>();
}

void registerPasses() {
  mlir::registerCSEPass();
  mlir::registerCanonicalizerPass();
  registerAutodiffPasses();
  mlir::registerPass(createOutlineStagesPass);
  mlir::registerPass(createInlineStagesPass);
  registerGraphPasses();
  registerSchedulePasses();
  registerKernelPasses();
  registerFusionPasses();
  registerCodegenPasses();
}

} // namespace graphc

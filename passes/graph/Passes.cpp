#include "passes/graph/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace graphc {

void buildGraphPipeline(OpPassManager &pm, GraphOptions options) {
  auto add = [&](std::unique_ptr<Pass> pass) {
    pm.addNestedPass<func::FuncOp>(std::move(pass));
  };
  // Passes write changes to weights as ops, and leave the arithmetic to this.
  auto fold = [&] {
    add(createCSEPass());
    pm.addPass(createFoldConstantsPass());
  };

  // Rules match on constants, and make new ones.
  fold();
  add(createSimplifyPass());
  fold();

  add(createRecognizeCompositesPass());
  add(createRecognizeAttentionPass());
  add(createRecognizeRotaryPass());
  add(createFoldBatchNormPass());
  if (options.f16) {
    // The policy looks at the weights' final values.
    fold();
    add(createApplyPrecisionPass());
  }
  add(createAssignLayoutPass());
  add(createSplitConvTransposePass());
  add(createExpandCompositesPass());
  add(createSimplifyPass());
  fold();

  add(createMergeProjectionsPass());
  fold();
  add(createPackWeightsPass());
  fold();
  add(createSimplifyPass());
  fold();
}

namespace {
struct GraphPipelineOptions : PassPipelineOptions<GraphPipelineOptions> {
  Option<bool> f16{*this, "f16", llvm::cl::desc("Apply the f16 policy")};
};
} // namespace

void registerGraphPasses() {
  for (auto create :
       {createFoldConstantsPass, createSimplifyPass,
        createRecognizeCompositesPass, createRecognizeAttentionPass,
        createRecognizeRotaryPass, createMergeProjectionsPass,
        createFoldBatchNormPass, createApplyPrecisionPass,
        createAssignLayoutPass, createSplitConvTransposePass,
        createExpandCompositesPass, createPackWeightsPass})
    registerPass(create);
  PassPipelineRegistration<GraphPipelineOptions>(
      "optimize-graph", "Run every pass that comes before fusion",
      [](OpPassManager &pm, const GraphPipelineOptions &options) {
        buildGraphPipeline(pm, {options.f16});
      });
}

} // namespace graphc

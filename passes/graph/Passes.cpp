#include "passes/graph/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace graphc {

namespace {

struct Steps {
  void add(std::unique_ptr<Pass> pass) {
    pm.addNestedPass<func::FuncOp>(std::move(pass));
  }
  /// Passes write changes to weights as ops, and leave the arithmetic to this.
  void fold() {
    add(createCSEPass());
    pm.addPass(createFoldConstantsPass());
  }

  OpPassManager &pm;
};

} // namespace

void buildRecognitionPipeline(OpPassManager &pm) {
  Steps steps{pm};

  // Rules match on constants, and make new ones.
  steps.fold();
  steps.add(createSimplifyPass());
  steps.fold();

  steps.add(createRecognizeCompositesPass());
  steps.add(createRecognizeAttentionPass());
}

void buildGraphPreparation(OpPassManager &pm, GraphOptions options) {
  Steps steps{pm};
  buildRecognitionPipeline(pm);
  steps.add(createRecognizeRotaryPass());
  steps.add(createFoldBatchNormPass());
  if (options.f16) {
    // The policy looks at the weights' final values.
    steps.fold();
    steps.add(createApplyPrecisionPass());
  }
  if (options.channelsLast)
    steps.add(createAssignLayoutPass());
  steps.add(createExpandCompositesPass());
  steps.add(createSimplifyPass());
  steps.fold();

  steps.add(createMergeProjectionsPass());
  steps.fold();
  steps.add(createPackWeightsPass());
  steps.fold();
}

void buildGraphCompletion(OpPassManager &pm) {
  Steps steps{pm};
  steps.add(createApplyAlgorithmsPass());
  steps.fold();
  steps.add(createPackWeightsPass());
  steps.fold();
  steps.add(createSimplifyPass());
  steps.fold();
}

void buildGraphPipeline(OpPassManager &pm, GraphOptions options) {
  buildGraphPreparation(pm, options);
  buildGraphCompletion(pm);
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
        createAssignLayoutPass, createApplyAlgorithmsPass,
        createExpandCompositesPass, createPackWeightsPass})
    registerPass(create);
  PassPipelineRegistration<GraphPipelineOptions>(
      "optimize-graph", "Run every pass that comes before fusion",
      [](OpPassManager &pm, const GraphPipelineOptions &options) {
        buildGraphPipeline(pm, {options.f16});
      });
}

} // namespace graphc

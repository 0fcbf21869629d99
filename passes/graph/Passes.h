// The passes that turn a frontend's graph into the one that is fused.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace graphc {

struct GraphOptions {
  /// Whether to apply the f16 policy.
  bool f16 = false;
  bool channelsLast = true;
};

/// Adds the passes below, in order, to a pass manager for the module. The
/// result has only primitives, and its convolutions are channels-last.
void buildGraphPipeline(mlir::OpPassManager &pm, GraphOptions options);
/// Its two halves, between which a tuner may choose algorithms.
void buildGraphPreparation(mlir::OpPassManager &pm, GraphOptions options);
void buildGraphCompletion(mlir::OpPassManager &pm);

/// The start of that pipeline, which finds composites and attention among
/// primitives and leaves the weights apart.
void buildRecognitionPipeline(mlir::OpPassManager &pm);

/// Runs on the module; the others run on a function.
std::unique_ptr<mlir::Pass> createFoldConstantsPass();
std::unique_ptr<mlir::Pass> createSimplifyPass();
std::unique_ptr<mlir::Pass> createRecognizeCompositesPass();
std::unique_ptr<mlir::Pass> createRecognizeAttentionPass();
std::unique_ptr<mlir::Pass> createRecognizeRotaryPass();
std::unique_ptr<mlir::Pass> createFoldBatchNormPass();
std::unique_ptr<mlir::Pass> createApplyPrecisionPass();
std::unique_ptr<mlir::Pass> createAssignLayoutPass();
std::unique_ptr<mlir::Pass> createApplyAlgorithmsPass();
std::unique_ptr<mlir::Pass> createExpandCompositesPass();
std::unique_ptr<mlir::Pass> createMergeProjectionsPass();
std::unique_ptr<mlir::Pass> createPackWeightsPass();

/// Also registers the whole pipeline, as `optimize-graph{f16}`.
void registerGraphPasses();

} // namespace graphc

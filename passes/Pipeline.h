// The whole way from a graph to a schedule, in phases.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace graphc {

/// The forms that a program takes, in order.
enum class Phase : uint8_t {
  Graph,     ///< As the frontend made it.
  Optimized, ///< Fusions, constants, guards and reshapes that only alias.
  Kernel,    ///< Kernels, and their launches on tensors.
  Schedule,  ///< Dispatches on bytes of memory, with barriers.
};

struct PipelineOptions {
  /// Stores floats and feeds matrix units as f16.
  bool f16 = false;
  bool fuse = true;
  /// Without it convolutions keep their layout, to show what NHWC gains.
  bool channelsLast = true;
  /// Turns tuning on: `Ir::lower` hands it the module twice, to set the
  /// contractions' algorithms and then the fusions' configs.
  /// `tune::Tuner::hook` makes one.
  std::function<llvm::Error(mlir::ModuleOp)> tune;
};

/// Adds the passes that turn the phase before `phase` into it. They run on a
/// module whose target has been set.
void buildPhase(mlir::OpPassManager &pm, Phase phase,
                const PipelineOptions &options);

/// The three parts of `Phase::Optimized`. A tuner chooses algorithms after the
/// first. The second gives the weights their last form, so the plans of one
/// module share them by parting only before the third.
void buildPreparation(mlir::OpPassManager &pm, const PipelineOptions &options);
void buildPacking(mlir::OpPassManager &pm);
void buildFusion(mlir::OpPassManager &pm, const PipelineOptions &options);

void registerDialects(mlir::DialectRegistry &registry);

/// Makes each pass available by name, for graphc-opt.
void registerPasses();

} // namespace graphc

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
  /// Turns tuning on: `Ir::lower` hands it the optimized module, to set the
  /// fusions' configs. `tune::Tuner::hook` makes one.
  std::function<llvm::Error(mlir::ModuleOp)> tune;
  /// The passes of `buildCommonPasses` have run, and are left out.
  bool hasCommonPasses = false;
};

/// Adds the first passes on the way to `Optimized`, which are the same for all
/// targets. They make most new forms of the weights.
void buildCommonPasses(mlir::OpPassManager &pm, const PipelineOptions &options);

/// Adds the passes that turn the phase before `phase` into it. They run on a
/// module whose target has been set.
void buildPhase(mlir::OpPassManager &pm, Phase phase,
                const PipelineOptions &options);

void registerDialects(mlir::DialectRegistry &registry);

/// Makes each pass available by name, for graphc-opt.
void registerPasses();

} // namespace graphc

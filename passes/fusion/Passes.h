// Passes that decide which ops share a kernel.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace graphc {

/// Writes attention that has no kernel on the target as matmuls and a softmax.
std::unique_ptr<mlir::Pass> createExpandAttentionPass();

/// Turns a long reduction with few results into two, so that the first has
/// enough results to fill the device.
std::unique_ptr<mlir::Pass> createSplitReductionsPass();

/// Scans a long axis in parts, and then carries each part's total to the next.
std::unique_ptr<mlir::Pass> createSplitScansPass();

/// A kernel tests each part of a concat for every element, and takes ever
/// longer to compile.
inline constexpr size_t kMaxConcatParts = 32;

/// Turns a concat of more parts than that into a tree of concats.
std::unique_ptr<mlir::Pass> createSplitConcatsPass();

/// Rewrites each sort into stages that have kernels.
std::unique_ptr<mlir::Pass> createLowerSortsPass();

/// Stores the right operands of tiled contractions as the matrix units hold
/// them: either the `constants`, after which `fold-constants` must follow, or
/// the others.
std::unique_ptr<mlir::Pass> createPackFragmentsPass(bool constants);

/// Spares `graph.shader` the copies that reshapes and picked numbers would be.
std::unique_ptr<mlir::Pass> createBypassShaderViewsPass();

/// Moves every computing op into a `graph.fusion`. Without `merge`, each gets
/// a fusion of its own, joined only by broadcasts and views of constants.
std::unique_ptr<mlir::Pass> createFusePass(bool merge = true);

/// Moves fusions up to where they need no barrier of their own.
std::unique_ptr<mlir::Pass> createOrderKernelsPass();

/// Afterwards programs hold only fusions, shaders, constants and guards.
void buildFusionPipeline(mlir::OpPassManager &pm, bool fuse);

void registerFusionPasses();

} // namespace graphc

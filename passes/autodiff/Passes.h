// The passes that turn requests for gradients into ordinary ops.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace graphc {

/// Runs on a function, and leaves none of the marks of GradientOps.td.
std::unique_ptr<mlir::Pass> createDifferentiatePass();

/// What a frontend runs on its finished module, so that the interpreter and all
/// other passes see a backward pass like any other graph. It first recognises
/// the composites that have better rules than their parts. A module without
/// marks is left as it is.
mlir::LogicalResult resolveGradients(mlir::ModuleOp module);

/// Also registers the passes of `resolveGradients`, as `resolve-gradients`.
void registerAutodiffPasses();

} // namespace graphc

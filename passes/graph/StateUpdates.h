// Recognises an optimiser's step, and whatever else rewrites several inputs.
#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace graphc::graph {

/// The elementwise ops that take in an input of their own shape, and lead to
/// several outputs and nothing else, all through elementwise ops. As one loop
/// in the program's own layout, they can overwrite those inputs.
llvm::DenseSet<mlir::Operation *> findStateUpdates(mlir::Block &program);

} // namespace graphc::graph

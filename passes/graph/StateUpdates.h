// Recognises an optimiser's step, and whatever else rewrites several inputs.
#pragma once

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace graphc::graph {

/// Marks a function that holds a backward pass.
inline constexpr llvm::StringLiteral kTrainsAttr = "graph.trains";
bool trains(mlir::Block &program);

/// The elementwise ops that take in an input of their own shape, and lead to
/// outputs and nothing else, all through elementwise ops. As one loop in the
/// program's own layout, they can overwrite those inputs. Unless the program
/// trains, they must lead to several: one alone is likelier a residual.
llvm::DenseSet<mlir::Operation *> findStateUpdates(mlir::Block &program);

} // namespace graphc::graph

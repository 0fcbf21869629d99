// Finds the ops at which a small error can become a large one, by what their
// results lead to before the next contraction.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

using OpSet = llvm::DenseSet<mlir::Operation *>;

inline bool isContraction(mlir::Operation *op) {
  return llvm::isa<ConvOp, ConvTransposeOp, MatmulOp, AttentionOp>(op);
}

/// The contractions with fixed-point weights that lead to whole numbers, as in
/// a blur of bytes. As written they may be exact.
OpSet findExactSums(mlir::Block &block);

/// The ops that f16 would spoil, however moderate their operands are.
OpSet findSensitiveOps(mlir::Block &block);

} // namespace graphc::graph

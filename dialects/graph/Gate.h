// Sigmoids that need not keep a NaN, because the factor beside them does.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// Marks the sigmoid of an expanded GELU. Losing the mark is safe.
inline constexpr llvm::StringLiteral kGateAttr = "graph.gate";

/// Whether `op` is such a sigmoid, or that of `x * sigmoid(x)`.
inline bool isGate(mlir::Operation *op) {
  auto unary = llvm::dyn_cast<UnaryOp>(op);
  if (!unary || unary.getKind() != UnaryKind::Sigmoid || !op->hasOneUse())
    return false;
  auto product = llvm::dyn_cast<BinaryOp>(*op->user_begin());
  return product && product.getKind() == BinaryKind::Mul &&
         (op->hasAttr(kGateAttr) ||
          llvm::is_contained(product->getOperands(), unary.getInput()));
}

} // namespace graphc::graph

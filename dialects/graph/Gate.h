// Functions that need not keep a NaN, because the factor beside them does.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// Marks the sigmoid or the exponential of an expanded GELU. Losing the mark is
/// safe.
inline constexpr llvm::StringLiteral kGateAttr = "graph.gate";

/// Whether `op` has that mark, or is the sigmoid of `x * sigmoid(x)`.
inline bool isGate(UnaryOp op) {
  if (op->hasAttr(kGateAttr))
    return op.getKind() == UnaryKind::Sigmoid || op.getKind() == UnaryKind::Exp;
  if (op.getKind() != UnaryKind::Sigmoid || !op->hasOneUse())
    return false;
  auto product = llvm::dyn_cast<BinaryOp>(*op->user_begin());
  return product && product.getKind() == BinaryKind::Mul &&
         llvm::is_contained(product->getOperands(), op.getInput());
}

} // namespace graphc::graph

// Attention and its gradients as matmuls, with the scores in memory.
#pragma once

#include "dialects/graph/GradientOps.h"
#include "passes/graph/Formula.h"

namespace graphc::graph {

/// What decides the scores, in any of the attention ops.
struct AttentionScores {
  template <typename Op>
  explicit AttentionScores(Op op)
      : query(op.getQuery()), key(op.getKey()), mask(op.getMask()),
        scale(op.getScale().convertToDouble()), causal(op.getCausalAttr()) {}

  /// Scaled and masked, as at least f32.
  Formula compute(GraphBuilder &g) const;

  mlir::Value query, key, mask;
  double scale;
  DimsAttr causal;
};

/// `weights` times `rows`, with the type of `rows`. The weights keep their own,
/// since those of many keys would be subnormal in f16.
mlir::Value weightedSum(GraphBuilder &g, mlir::Value weights, mlir::Value rows);

mlir::Value expandAttentionStatistics(AttentionStatisticsOp op,
                                      GraphBuilder &g);
mlir::Value expandAttentionGradient(AttentionGradientOp op, GraphBuilder &g);
/// The gradient of the scores, and so of the mask, for the operands of `op`.
Formula gradientOfScores(AttentionGradientOp op, GraphBuilder &g);

} // namespace graphc::graph

#include "passes/graph/AttentionFormulas.h"

#include "lib/support/Word.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

Value transposed(GraphBuilder &g, Value matrices) {
  return g.transpose(matrices, swapLastTwo(rankOf(matrices)));
}

/// `lhs` times the transpose of `rhs`, as at least f32.
Formula multiplyRows(GraphBuilder &g, Value lhs, Value rhs) {
  DType wide = std::max(dtypeOf(lhs), DType::F32);
  Value columns = transposed(g, g.cast(rhs, wide));
  return {g, g.create<MatmulOp>(g.cast(lhs, wide), columns)};
}

Formula replacesScore(Formula mask) {
  return mask.compare(CompareKind::Le, mask.number(AttentionOp::kHidden));
}

/// `x`, which has the shape of the scores, or `unseen` beyond the diagonal.
Formula hideFuture(GraphBuilder &g, DimsAttr causal, Formula x, double unseen) {
  if (!causal)
    return x;
  Dims shape = shapeOf(x);
  Formula keys(g, g.iota(shape.back())), queries(g, g.iota(shape.end()[-2], 1));
  Dim offset = causal.getValues().front();
  DType dtype = fitsWord(offset) && fitsWord(offset + shape.end()[-2])
                    ? DType::I32
                    : DType::I64;
  Formula last = queries.to(dtype) + Formula(g, g.integer(offset, dtype));
  return keys.to(dtype)
      .compare(CompareKind::Le, last)
      .select(x, x.number(unseen));
}

Formula weightsOf(AttentionGradientOp op, GraphBuilder &g) {
  auto term = [&](int64_t i) {
    return Formula(g, g.slice(op.getStatistics(), rankOf(op) - 1, i, 1));
  };
  Formula below = AttentionScores(op).compute(g) - term(0);
  return (below - term(1)).apply(UnaryKind::Exp);
}

} // namespace

Formula AttentionScores::compute(GraphBuilder &g) const {
  Formula scores = multiplyRows(g, query, key) * scale;
  if (mask) {
    Formula bias = Formula(g, mask).to(dtypeOf(scores));
    scores = replacesScore(bias).select(bias, scores + bias);
  }
  return hideFuture(g, causal, scores, -double(INFINITY));
}

Value weightedSum(GraphBuilder &g, Value weights, Value rows) {
  Value sums = g.create<MatmulOp>(weights, g.cast(rows, dtypeOf(weights)));
  return castForStorage(g, sums, dtypeOf(rows));
}

Value expandAttentionStatistics(AttentionStatisticsOp op, GraphBuilder &g) {
  int64_t last = rankOf(op) - 1;
  Formula scores = AttentionScores(op).compute(g);
  Formula peak = scores.reduce(ReduceKind::Max, last);
  peak = peak.apply(BinaryKind::Max,
                    peak.number(std::numeric_limits<float>::lowest()));
  Formula total =
      (scores - peak).apply(UnaryKind::Exp).reduce(ReduceKind::Sum, last);
  // The logarithm never sees the zero, which would spoil its own gradient.
  Formula isEmpty = total.compare(CompareKind::Eq, total.number(0));
  total = isEmpty.select(total.number(1), total).apply(UnaryKind::Log);
  return g.create<ConcatOp>(
      ValueRange{peak, isEmpty.select(total.number(INFINITY), total)}, last);
}

Formula gradientOfScores(AttentionGradientOp op, GraphBuilder &g) {
  Formula slopes = multiplyRows(g, op.getCotangent(), op.getValue()) -
                   Formula(g, op.getDelta());
  return hideFuture(g, op.getCausalAttr(), weightsOf(op, g) * slopes, 0);
}

Value expandAttentionGradient(AttentionGradientOp op, GraphBuilder &g) {
  if (op.getTarget() == AttentionOperand::Value)
    return weightedSum(g, transposed(g, weightsOf(op, g)), op.getCotangent());
  Formula scores = gradientOfScores(op, g);
  if (op.getMask())
    scores = replacesScore(Formula(g, op.getMask()).to(dtypeOf(scores)))
                 .select(scores.number(0), scores);
  scores = scores * op.getScale().convertToDouble();
  if (op.getTarget() == AttentionOperand::Query)
    return weightedSum(g, scores, op.getKey());
  return weightedSum(g, transposed(g, scores), op.getQuery());
}

} // namespace graphc::graph

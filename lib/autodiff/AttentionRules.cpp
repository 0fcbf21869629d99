// The gradient of attention keeps only the result of the forward pass. Its
// kernels compute the scores again, a tile at a time.
#include "lib/autodiff/Backward.h"
#include "passes/graph/AttentionFormulas.h"

using namespace mlir;

namespace graphc::graph {
namespace {

void attention(AttentionOp op, Formula dy, Backward &b) {
  GraphBuilder &g = b.g;
  Value statistics =
      g.create<AttentionStatisticsOp>(op.getQuery(), op.getKey(), op.getMask(),
                                      op.getScale(), op.getCausalAttr());
  Value delta = (widened(b.saved(dy)) * widened(b.saved(op)))
                    .reduce(ReduceKind::Sum, rankOf(op) - 1);
  auto gradient = [&](AttentionOperand of) {
    return g.create<AttentionGradientOp>(
        uint64_t(of), op.getQuery(), op.getKey(), op.getValue(), dy, statistics,
        delta, op.getMask(), op.getScale(), op.getCausalAttr());
  };
  b.add(op.getQuery(), [&] { return gradient(AttentionOperand::Query); });
  b.add(op.getKey(), [&] { return gradient(AttentionOperand::Key); });
  b.add(op.getValue(), [&] { return gradient(AttentionOperand::Value); });
  // A learned bias has as many elements as the scores, which are then stored.
  b.add(op.getMask(), [&] {
    Value any = gradient(AttentionOperand::Query);
    return gradientOfScores(any.getDefiningOp<AttentionGradientOp>(), g)
        .storedAs(dtypeOf(op.getMask()));
  });
}

} // namespace

void addAttentionRules(RuleTable &table) {
  table.add(attention);
  table.addExpansion(expandAttentionStatistics);
  table.addExpansion(expandAttentionGradient);
}

} // namespace graphc::graph

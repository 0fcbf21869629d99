// Writes an attention that has no kernel on the target as matmuls and a
// softmax.
#include "lib/emit/AttentionBackward.h"
#include "lib/emit/Emitter.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/AttentionFormulas.h"
#include "passes/graph/ExpandComposites.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

Value expandAttention(AttentionOp op, GraphBuilder &builder) {
  if (emit::canFuseAttention(op, getTarget(op)))
    return {};
  int64_t rank = rankOf(op);
  Formula scores = AttentionScores(op).compute(builder);
  Formula weights(builder,
                  builder.create<SoftmaxOp>(Value(scores), ArrayRef(rank - 1),
                                            /*log=*/false));
  if (op.getGuarded())
    weights = weights.compare(CompareKind::Ne, weights)
                  .select(weights.number(0), weights);
  return weightedSum(builder, weights, op.getValue());
}

template <typename Op, Value (*Expand)(Op, GraphBuilder &)>
Value expandBackward(Op op, GraphBuilder &builder) {
  return emit::canFuseAttentionBackward(op, getTarget(op))
             ? Value()
             : Expand(op, builder);
}

struct ExpandAttention : FunctionPass<ExpandAttention> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandAttention)
  StringRef getArgument() const override { return "expand-attention"; }
  StringRef getDescription() const override {
    return "Write attention that has no kernel as matmuls and a softmax";
  }

  void runOnOperation() override {
    if (llvm::none_of(getOperation().getOps(),
                      llvm::IsaPred<AttentionOp, AttentionStatisticsOp,
                                    AttentionGradientOp>))
      return;
    Rules rules;
    rules.add(expandAttention);
    rules.add(expandBackward<AttentionStatisticsOp, expandAttentionStatistics>);
    rules.add(expandBackward<AttentionGradientOp, expandAttentionGradient>);
    rules.add(expandSoftmax);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createExpandAttentionPass() {
  return std::make_unique<graph::ExpandAttention>();
}

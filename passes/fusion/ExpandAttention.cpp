// Writes an attention that has no kernel on the target as matmuls and a
// softmax.
#include "lib/emit/Emitter.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/ExpandComposites.h"
#include "passes/graph/Formula.h"
#include "passes/graph/Permutation.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

Formula maskScores(AttentionOp op, Formula scores, GraphBuilder &builder) {
  if (op.getMask()) {
    Formula mask = Formula(builder, op.getMask()).to(dtypeOf(scores));
    scores = mask.compare(CompareKind::Le, mask.number(AttentionOp::kHidden))
                 .select(mask, scores + mask);
  }
  if (!op.getCausal())
    return scores;
  Dims shape = shapeOf(scores);
  Formula keys(builder, builder.iota(shape.back()));
  Formula queries(builder, builder.iota(shape.end()[-2], 1));
  Formula offset(builder, builder.integer(op.getCausal()->front(), DType::I32));
  return keys.compare(CompareKind::Le, queries + offset)
      .select(scores, scores.number(-double(INFINITY)));
}

Value expandAttention(AttentionOp op, GraphBuilder &builder) {
  if (emit::canFuseAttention(op, getTarget(op)))
    return {};
  DType dtype = dtypeOf(op), wide = std::max(dtype, DType::F32);
  int64_t rank = rankOf(op);
  Value keys =
      builder.transpose(builder.cast(op.getKey(), wide), swapLastTwo(rank));
  Formula scores(builder, builder.create<MatmulOp>(
                              builder.cast(op.getQuery(), wide), keys));
  scores = maskScores(op, scores * op.getScale().convertToDouble(), builder);
  Formula weights(builder,
                  builder.create<SoftmaxOp>(Value(scores), ArrayRef(rank - 1),
                                            /*log=*/false));
  if (op.getGuarded())
    weights = weights.compare(CompareKind::Ne, weights)
                  .select(weights.number(0), weights);
  return builder.create<MatmulOp>(Value(weights.to(dtype)), op.getValue());
}

struct ExpandAttention : FunctionPass<ExpandAttention> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandAttention)
  StringRef getArgument() const override { return "expand-attention"; }
  StringRef getDescription() const override {
    return "Write attention that has no kernel as matmuls and a softmax";
  }

  void runOnOperation() override {
    if (getOperation().getOps<AttentionOp>().empty())
      return;
    Rules rules;
    rules.add(expandAttention);
    rules.add(expandSoftmax);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createExpandAttentionPass() {
  return std::make_unique<graph::ExpandAttention>();
}

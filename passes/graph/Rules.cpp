#include "passes/graph/Rules.h"

#include "passes/graph/Constants.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace graphc::graph {
namespace {

struct RulesPattern : RewritePattern {
  RulesPattern(MLIRContext *context, const Rules &rules)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context), rules(rules) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    // A value that is to be stored must not merge with its neighbours. Other
    // ops that read one, such as a sort, must still be lowered.
    bool mayMerge = op->getNumOperands() == 1 &&
                    (isa<ViewOpInterface>(op) || op->hasTrait<Elementwise>()) &&
                    !op->hasTrait<Composite>();
    if (llvm::any_of(op->getResults(), isMarkedStored) ||
        (mayMerge && isMarkedStored(op->getOperand(0))))
      return failure();
    GraphBuilder builder(rewriter, op->getLoc());
    Value replacement = rules.rewrite(op, builder);
    if (!replacement)
      return failure();
    assert(replacement.getType() == op->getResult(0).getType());
    rewriter.replaceOp(op, replacement);
    return success();
  }

  const Rules &rules;
};

} // namespace

Value Rules::rewrite(Operation *op, GraphBuilder &builder) const {
  for (const auto &rule : rules) {
    builder.location = op->getLoc();
    if (Value replacement = rule(op, builder))
      return replacement;
  }
  return {};
}

void Rules::apply(func::FuncOp function) const {
  RewritePatternSet patterns(function.getContext());
  patterns.add<RulesPattern>(function.getContext(), *this);
  // Every rule keeps the meaning, so stopping short of a fixed point is safe.
  (void)applyPatternsGreedily(
      function, std::move(patterns),
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
}

void inheritLocation(GraphBuilder &builder, Operation *op) {
  builder.location =
      builder.builder.getFusedLoc({op->getLoc(), builder.location});
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace graphc::graph

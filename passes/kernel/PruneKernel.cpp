// Removes what a kernel computes twice or never uses. Emitters rely on it: they
// unpack whole chunks and repeat constants and index arithmetic freely.
#include "dialects/kernel/KernelOps.h"
#include "passes/kernel/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace graphc {
namespace {

struct PruneKernel : PassWrapper<PruneKernel, OperationPass<kernel::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PruneKernel)

  StringRef getArgument() const override { return "prune-kernel"; }
  StringRef getDescription() const override {
    return "Remove dead and repeated ops from a kernel";
  }

  void runOnOperation() override {
    kernel::FuncOp func = getOperation();
    // Users come before their operands, so one sweep removes whole chains.
    func->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (isOpTriviallyDead(op))
        op->erase();
    });
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance(func);
    eliminateCommonSubExpressions(rewriter, dominance, func);
  }
};

} // namespace

std::unique_ptr<Pass> createPruneKernelPass() {
  return std::make_unique<PruneKernel>();
}

} // namespace graphc

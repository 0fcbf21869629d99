#include "passes/fusion/FusionPlan.h"
#include "passes/fusion/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc {
namespace {

/// Every output gets a buffer of its own, which some kernel must fill. An
/// input, a constant or a repeated output is therefore copied.
void copyUncomputedOutputs(Operation *terminator) {
  OpBuilder builder(terminator);
  DenseSet<Value> seen;
  for (OpOperand &output : terminator->getOpOperands()) {
    Value value = output.get();
    if (!value.getDefiningOp() || value.getDefiningOp<ConstantOp>() ||
        !seen.insert(value).second)
      output.set(
          ReshapeOp::create(builder, value.getLoc(), value, shapeOf(value)));
  }
}

struct FusePass : PassWrapper<FusePass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FusePass)
  FusePass() = default;
  FusePass(const FusePass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "fuse"; }
  StringRef getDescription() const override { return "Group ops into kernels"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<GraphDialect>();
  }

  void runOnOperation() override {
    Block &program = getOperation().front();
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(program)))
      if (isOpTriviallyDead(&op))
        op.erase();
    for (Operation &op : program) {
      if (op.hasTrait<Composite>() || isa<ScatterOp>(op)) {
        emitError(op.getLoc())
            << op.getName() << " must be expanded before fusion";
        return signalPassFailure();
      }
    }
    copyUncomputedOutputs(program.getTerminator());

    fusion::Plan plan;
    fusion::absorbConsumers(program, plan, merge);
    fusion::placeProducers(program, plan, merge);
    fusion::outline(program, plan);
  }

  Option<bool> merge{*this, "merge", llvm::cl::init(true),
                     llvm::cl::desc("Let ops share kernels")};
};

} // namespace

std::unique_ptr<Pass> createFusePass(bool merge) {
  auto pass = std::make_unique<FusePass>();
  pass->merge = merge;
  return pass;
}

} // namespace graphc

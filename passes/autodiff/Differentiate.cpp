// Replaces each `graph.gradient` by a backward pass.
//
// Gradients are resolved in program order. One that is differentiated again has
// become ordinary ops by then, so higher orders need nothing more.
#include "lib/autodiff/Backward.h"
#include "passes/autodiff/Passes.h"
#include "passes/graph/ExpandResize.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"
#include "passes/graph/StateUpdates.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace graphc::graph {
namespace {

bool isMark(Operation *op) {
  return isa<VariableOp, StopGradientOp, GradientOp, HoleOp, CustomGradientOp>(
      op);
}

/// Resolves `first` and the later gradients of its loss, but erases none.
LogicalResult resolve(GradientOp first) {
  SmallVector<GradientOp> requests;
  SmallVector<Value> variables;
  for (Operation *user : first.getLoss().getUsers()) {
    auto request = dyn_cast<GradientOp>(user);
    if (!request || request.getLoss() != first.getLoss() ||
        request->use_empty())
      continue;
    Value variable = request.getVariable();
    if (variable.getParentBlock() != first->getBlock() ||
        first.getLoss().getParentBlock() != first->getBlock() ||
        request->getBlock() != first->getBlock())
      return emitError(request.getLoc(), "a gradient must be in the block of "
                                         "its loss and its variable");
    requests.push_back(request);
    variables.push_back(variable);
  }
  OpBuilder builder(first);
  Backward backward(builder);
  if (failed(backward.run(first.getLoss(), variables)))
    return failure();
  for (GradientOp request : requests)
    request.replaceAllUsesWith(
        Value(backward.cotangent(request.getVariable())));
  return success();
}

void eraseMarks(func::FuncOp function) {
  function.walk([](Operation *op) {
    if (!isMark(op))
      return;
    OpBuilder builder(op);
    // Only the backward functions, which are dead now, still read a hole.
    if (isa<HoleOp>(op))
      op->getResult(0).replaceAllUsesWith(
          GraphBuilder(builder, op->getLoc()).splat(0, op->getResult(0)));
    else if (!isa<GradientOp>(op))
      op->replaceAllUsesWith(op->getOperands().take_front(op->getNumResults()));
    op->erase();
  });
  function.walk([](Block *block) { eraseDeadOps(*block); });
}

struct Differentiate : FunctionPass<Differentiate> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Differentiate)
  StringRef getArgument() const override { return "differentiate"; }
  StringRef getDescription() const override {
    return "Replace gradients by backward passes";
  }

  void runOnOperation() override {
    SmallVector<GradientOp> requests;
    getOperation().walk([&](GradientOp op) { requests.push_back(op); });
    for (GradientOp request : requests)
      if (!request->use_empty() && failed(resolve(request)))
        return signalPassFailure();
    if (!requests.empty())
      getOperation()->setAttr(kTrainsAttr, UnitAttr::get(&getContext()));
    eraseMarks(getOperation());
  }
};

/// A resize is differentiated as the gathers that it stands for, once their
/// indices are constants.
struct ExpandResizes : FunctionPass<ExpandResizes> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandResizes)

  void runOnOperation() override {
    Rules rules;
    rules.add(expandResize);
    rules.apply(getOperation());
  }
};

void buildPipeline(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(std::make_unique<ExpandResizes>());
  buildRecognitionPipeline(pm);
  pm.addNestedPass<func::FuncOp>(createDifferentiatePass());
}

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createDifferentiatePass() {
  return std::make_unique<graph::Differentiate>();
}

LogicalResult graphc::resolveGradients(ModuleOp module) {
  auto findMark = [](Operation *op) {
    return graph::isMark(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  if (!module.walk(findMark).wasInterrupted())
    return success();
  PassManager manager(module.getContext());
  graph::buildPipeline(manager);
  return manager.run(module);
}

void graphc::registerAutodiffPasses() {
  registerPass(createDifferentiatePass);
  PassPipelineRegistration<>("resolve-gradients",
                             "Recognise composites, and differentiate",
                             graph::buildPipeline);
}

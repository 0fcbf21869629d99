// Undoes `outline-stages`.
#include "dialects/graph/ControlOps.h"
#include "passes/control/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace graphc::graph {
namespace {

LogicalResult inlineStage(StageOp stage, SymbolTable &functions) {
  auto function = functions.lookup<func::FuncOp>(stage.getFunction());
  if (!function || !function.getBody().hasOneBlock() ||
      !llvm::equal(function.getArgumentTypes(), stage.getOperandTypes()) ||
      !llvm::equal(function.getResultTypes(), stage.getResultTypes()))
    return stage.emitError("no function fits this stage");
  Block &body = function.front();
  for (auto [argument, input] :
       llvm::zip_equal(body.getArguments(), stage.getInputs()))
    argument.replaceAllUsesWith(input);
  stage.replaceAllUsesWith(body.getTerminator()->getOperands());
  body.getTerminator()->erase();
  stage->getBlock()->getOperations().splice(stage->getIterator(),
                                            body.getOperations());
  stage.erase();
  functions.erase(function);
  return success();
}

struct InlineStages : PassWrapper<InlineStages, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InlineStages)
  StringRef getArgument() const override { return "inline-stages"; }
  StringRef getDescription() const override {
    return "Put the stages of a program with control flow back";
  }

  void runOnOperation() override {
    SymbolTable functions(getOperation());
    auto control = functions.lookup<ModuleOp>(kControlModule);
    if (!control)
      return markAllAnalysesPreserved();
    SmallVector<StageOp> stages;
    control.walk([&](StageOp stage) { stages.push_back(stage); });
    for (StageOp stage : stages)
      if (failed(inlineStage(stage, functions)))
        return signalPassFailure();
    for (Operation &program : llvm::make_early_inc_range(*control.getBody()))
      program.moveBefore(control);
    control.erase();
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createInlineStagesPass() {
  return std::make_unique<graph::InlineStages>();
}

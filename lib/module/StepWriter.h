// Turns the steps of the host in a schedule into those of a plan.
#pragma once

#include "dialects/schedule/ScheduleOps.h"
#include "lib/module/ExpressionWriter.h"
#include "runtime/ModuleContents.h"

namespace graphc {

/// Is told a schedule's commands in order.
class StepWriter {
public:
  StepWriter(runtime::Plan &plan, ExpressionWriter &expressions)
      : plan(plan), expressions(expressions) {}

  /// Notes the plan's last dispatch, and sets how many tables it needs.
  void addDispatch();
  void addGuard(runtime::Guard guard);
  mlir::LogicalResult addHostStep(mlir::Operation *op);
  mlir::LogicalResult finish(mlir::Location location);

private:
  runtime::Step &append(runtime::Step::Kind kind, mlir::Operation *op);
  mlir::LogicalResult addSymbols(mlir::Operation *op,
                                 llvm::ArrayRef<Dim> symbols);

  runtime::Plan &plan;
  ExpressionWriter &expressions;
  bool sawHostStep = false, isInRun = false;
  /// The step that follows each label.
  std::map<uint64_t, size_t> targets;
  struct Loop {
    uint64_t label, repeats;
  };
  /// The loops around the current command. `repeats` includes the outer ones.
  std::vector<Loop> loops;
};

} // namespace graphc

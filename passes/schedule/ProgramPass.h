// The base of the passes that work on a schedule.
#pragma once

#include "dialects/schedule/ScheduleOps.h"

#include "mlir/Pass/Pass.h"

namespace graphc {

/// Calls `Derived::run` on each program of a module, so that all the schedule
/// passes go into the same pass manager.
template <typename Derived>
struct ProgramPass
    : mlir::PassWrapper<Derived, mlir::OperationPass<mlir::ModuleOp>> {
  void runOnOperation() final {
    for (auto program :
         this->getOperation().template getOps<schedule::ProgramOp>())
      if (mlir::failed(Derived::run(program)))
        return this->signalPassFailure();
  }
};

} // namespace graphc

// Passes that turn launches on tensors into dispatches on memory.
#pragma once

#include "mlir/Pass/PassManager.h"

namespace graphc {

/// Replaces the `func.func` by a `schedule.program` of buffers and dispatches.
std::unique_ptr<mlir::Pass> createBuildSchedulePass();
/// Leaves one readback, of all outputs, at the end.
std::unique_ptr<mlir::Pass> createMergeReadbacksPass();
/// Gives each temporary an offset in one arena.
std::unique_ptr<mlir::Pass> createPlanArenaPass();
/// Puts a barrier wherever a dispatch depends on an unfinished one.
std::unique_ptr<mlir::Pass> createPlaceBarriersPass();
/// Fails unless the schedule is free of hazards.
std::unique_ptr<mlir::Pass> createVerifySchedulePass();

/// Adds all of the above to a pass manager on the module.
void buildSchedulePipeline(mlir::OpPassManager &manager);

void registerSchedulePasses();

} // namespace graphc

#include "passes/schedule/Passes.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"

namespace graphc {

constexpr std::array kPassesInOrder = {
    createBuildSchedulePass, createMergeReadbacksPass, createPlanArenaPass,
    createPlaceBarriersPass, createVerifySchedulePass};

void buildSchedulePipeline(mlir::OpPassManager &manager) {
  for (auto create : kPassesInOrder)
    manager.addPass(create());
}

void registerSchedulePasses() {
  for (auto create : kPassesInOrder)
    mlir::registerPass(create);
}

} // namespace graphc

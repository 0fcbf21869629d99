#include "runtime/Pace.h"
#include "test/runtime/Expect.h"

#include <cmath>

namespace graphc::runtime {
namespace {

Pace paceOf(DeviceType type, uint32_t computeUnits) {
  return Pace::of({.type = type, .target = {.computeUnits = computeUnits}});
}

/// `n` workgroups of 256 invocations, of which each runs 100,000 instructions.
ModuleContents sample(int64_t mostWorkgroups) {
  Plan plan;
  plan.kernels = {{"kernel", {}, 256, 0, Expression::constant(100000)}};
  Expression one = Expression::constant(1);
  plan.dispatches = {{.grid = {Expression::symbol(0), one, one}}};
  return {.symbols = {{"n", 1, mostWorkgroups}}, .plans = {plan}};
}

bool isCut(const Pace &pace, const ModuleContents &module) {
  return pace.findKernelsToCut(module, module.plans[0])[0];
}

TEST(Pace, OnlyWorkThatIsLongOnTheDeviceIsCut) {
  EXPECT_TRUE(isCut(paceOf(DeviceType::Integrated, 0), sample(10000)));
  EXPECT_FALSE(isCut(paceOf(DeviceType::Integrated, 0), sample(100)));
  EXPECT_FALSE(isCut(paceOf(DeviceType::Discrete, 132), sample(10000)));
  EXPECT_TRUE(isCut(paceOf(DeviceType::Discrete, 132), sample(1000000)));
  EXPECT_FALSE(isCut(paceOf(DeviceType::Cpu, 0), sample(1000000)));
}

TEST(Pace, AShaderThatReadsTheSizeOfItsGridIsNotCut) {
  ModuleContents module = sample(10000);
  // A header, and OpDecorate %9 BuiltIn NumWorkgroups.
  module.plans[0].kernels[0].spirv = {0, 0, 0, 0, 0, 4 << 16 | 71, 9, 11, 24};
  EXPECT_FALSE(isCut(paceOf(DeviceType::Integrated, 0), module));
}

TEST(Pace, BoxesFitASubmitAndHoldEachWorkgroupOnce) {
  Grid grid{7, 5, 3};
  Cost cost{.fixed = 0.5, .perWorkgroup = 1};
  for (double seconds : {1.5, 4.0, 7.5, 16.0, 36.0, 80.0, 105.0, 105.5}) {
    std::vector<int> visits(105);
    size_t boxes = 0;
    Pace{.secondsPerSubmit = seconds}.cut(grid, cost, [&](Grid at, Grid size) {
      ++boxes;
      EXPECT_LE(cost.of(size), seconds);
      for (uint32_t z = at[2]; z < at[2] + size[2]; ++z)
        for (uint32_t y = at[1]; y < at[1] + size[1]; ++y)
          for (uint32_t x = at[0]; x < at[0] + size[0]; ++x)
            ++visits.at((z * grid[1] + y) * grid[0] + x);
    });
    EXPECT_EQ(visits, std::vector<int>(105, 1)) << seconds;
    EXPECT_LT(double(boxes), 2 * std::ceil(105 / (seconds - 0.5))) << seconds;
  }
}

} // namespace
} // namespace graphc::runtime

#include "test/module/Programs.h"

namespace graphc::test {
namespace {

using namespace runtime;

/// Launches `@k`, which the test supplies, with no input and one output.
const std::string kLaunchOnce = R"(
  func.func @main(%x: tensor<?xi32, #graph.dims<"n[1..70000]">>) -> tensor<4xi32> {
    %y = kernel.launch @k() flops [0] : () -> tensor<4xi32>
    return %y : tensor<4xi32>
  })";

const std::string kThreeSums = sumKernel("add", 2, "3") + R"(
  !T = tensor<3xi32>
  func.func @main(%x: !T) -> !T {
    %w = graph.constant dense<[1, 2, 3]> : !T
    %same = graph.constant dense<[[1, 2, 3]]> : tensor<1x3xi32>
    %other = graph.constant dense<[1, 2, 4]> : !T
    %a = kernel.launch @add(%x, %w) flops [3] : (!T, !T) -> !T loc("first"("Add"))
    %b = kernel.launch @add(%a, %same) flops [3] : (!T, tensor<1x3xi32>) -> !T
    %c = kernel.launch @add(%b, %b) flops [3] : (!T, !T) -> !T
    %y = kernel.launch @add(%c, %other) flops [3] : (!T, !T) -> !T
    return %y : !T
  })";

const Target kRich{.name = "rich",
                   .subgroupSize = 32,
                   .maxWorkgroupSize = 1024,
                   .maxGridWidth = 1 << 30,
                   .float16 = true,
                   .int64 = true};

TEST(BuildModule, DescribesEachDispatch) {
  ModuleRef module = valueOf(compile(kThreeSums));
  const Plan &plan = module->contents().plans[0];
  ASSERT_EQ(plan.dispatches.size(), 4U);
  const Dispatch &first = plan.dispatches[0];
  EXPECT_EQ(first.nodes.at(0).name, "first");
  EXPECT_EQ(first.nodes.at(0).type, "Add");
  EXPECT_EQ(first.flops.asConstant(), 3);
  EXPECT_EQ(first.bytes.asConstant(), 36);
  EXPECT_EQ(plan.dispatches[2].bytes.asConstant(), 24);
  EXPECT_FALSE(first.barrierBefore);
  EXPECT_TRUE(plan.dispatches[1].barrierBefore);
  EXPECT_EQ(plan.arenaBytes, 512U);
  EXPECT_EQ(plan.peakLiveBytes, 512U);
}

TEST(BuildModule, CompilesAKernelOnceForEachBinding) {
  ModuleRef module = valueOf(compile(kThreeSums));
  const Plan &plan = module->contents().plans[0];
  ASSERT_EQ(plan.kernels.size(), 3U);
  EXPECT_EQ(plan.dispatches[1].kernel, plan.dispatches[2].kernel);
  EXPECT_EQ(plan.kernels[2].name, "add_v3");
}

TEST(BuildModule, KeepsEqualWeightsOnceAndGivesTheSameBytes) {
  ModuleRef module = valueOf(compile(kThreeSums, {kRich, Target()}));
  EXPECT_EQ(module->contents().plans.size(), 2U);
  EXPECT_EQ(module->contents().weights.size(), 2U);
  EXPECT_EQ(fileOf(*module),
            fileOf(*valueOf(compile(kThreeSums, {kRich, Target()}))));
}

TEST(BuildModule, RequiresOnlyWhatKernelsUse) {
  std::string kernel = R"(
    kernel.func @k inputs 0 workgroup 256 grid ["n[1..70000]", 1, 1] {
    ^body(%out: !kernel.buffer):
      %memory = kernel.shared 48
      %i = kernel.local_id
      %wide = arith.extsi %i : i32 to i64
      %square = arith.muli %wide, %wide : i64
      %low = arith.trunci %square : i64 to i32
      kernel.store %low, %out[%i] : i32
    })";
  ModuleRef module = valueOf(compile(kernel + kLaunchOnce, {kRich}));
  EXPECT_EQ(module->contents().plans[0].required,
            (Target{.name = "rich",
                    .maxWorkgroupSize = 256,
                    .sharedMemoryBytes = 48,
                    .maxGridWidth = 70000,
                    .int64 = true}));
}

TEST(BuildModule, RefusesWhatCouldNotRun) {
  auto with = [](const std::string &kernel) {
    return compile(kernel + kLaunchOnce);
  };
  EXPECT_TRUE(
      failsWith(with(sumKernel("k", 0, "n[1..70000]")), "70000 workgroups"));
  EXPECT_TRUE(failsWith(with(sumKernel("k", 0, "4", "m[1..9]")),
                        "\"m\" is not by itself an extent of any input"));
  EXPECT_TRUE(failsWith(with(sumKernel("k", 0, "4", "n[1..9]")), "two ranges"));
  EXPECT_TRUE(failsWith(with(sumKernel("k", 1, "4")), "\"k\""));
}

} // namespace
} // namespace graphc::test

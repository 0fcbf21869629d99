// Runs on the device that GRAPHC_TEST_DEVICE selects, under the validation
// layer.
#include "runtime/Cache.h"
#include "runtime/vulkan/Executable.h"
#include "runtime/vulkan/Transfer.h"
#include "test/module/Programs.h"

#include <fmt/format.h>
#include <numeric>
#include <thread>

namespace graphc::test {
namespace {

using namespace runtime;
using Values = std::vector<int32_t>;

constexpr const char *kN = "n[0..500]";
const std::string kTypes =
    fmt::format(R"(!N = tensor<?xi32, #graph.dims<"{}">>)", kN);

/// y = 2x + 3n, through a temporary.
const std::string kChain = kTypes + sumKernel("shift", 1, kN, "n[0..500]*3") +
                           sumKernel("add", 2, kN) + R"(
  func.func @main(%x: !N {graph.name = "x"}) -> (!N {graph.name = "y"}) {
    %t = kernel.launch @shift(%x) flops [0] : (!N) -> !N
    %y = kernel.launch @add(%t, %x) flops [0] : (!N, !N) -> !N
    return %y : !N
  })";

Values chainOf(Values values) {
  for (int32_t &value : values)
    value = 2 * value + 3 * static_cast<int32_t>(values.size());
  return values;
}

Values countFrom(int32_t first, size_t count) {
  Values values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TensorView viewOf(const Values &values) {
  return {{DType::I32, {std::ssize(values)}}, values.data()};
}

Values valuesOf(const TensorView &view) {
  const auto *first = static_cast<const int32_t *>(view.data);
  return {first, first + view.type.shape.at(0)};
}

Values runOn(Program &program, const Values &input) {
  return valuesOf(valueOf(program.run({{viewOf(input)}})).at(0));
}

class ProgramTest : public CacheFolderTest {
protected:
  static std::string selector() {
    setenv("GRAPHC_VULKAN_VALIDATION", "1", 1);
    const char *name = std::getenv("GRAPHC_TEST_DEVICE");
    return name ? name : "";
  }

  /// Goes through the file format, and leaves the plan's choice to the device.
  Program load(const std::string &text) {
    auto file = std::make_shared<std::vector<std::byte>>(
        fileOf(*valueOf(compile(text, {Target(), device.info().target}))));
    return valueOf(
        Program::create(device, valueOf(Module::fromBytes(*file, file))));
  }

  Values download(const DeviceTensor &tensor) {
    Values values(tensor.type.shape.at(0));
    EXPECT_EQ(device.download(tensor, values.data()).message(), "");
    return values;
  }

  /// How much `counter` grows during `action`.
  uint64_t growth(uint64_t Counters::*counter,
                  const std::function<void()> &action) {
    uint64_t before = device.counters().*counter;
    action();
    return device.counters().*counter - before;
  }

  Device device = valueOf(Device::open(selector()));
};

TEST_F(ProgramTest, RunsEveryExtentInRangeAndRefusesTheRest) {
  Program program = load(kChain);
  EXPECT_EQ(program.plan().required.name, device.info().name);
  for (size_t n : {3, 0, 500, 1, 65, 3})
    EXPECT_EQ(runOn(program, countFrom(-7, n)), chainOf(countFrom(-7, n))) << n;
  EXPECT_TRUE(failsWith(program.run({{viewOf(Values(501))}}), "n in 0..500"));
  EXPECT_EQ(runOn(program, {1}), Values{5});
}

/// A device as GRAPHC_VULKAN_RESTRICT=`settings` leaves it.
Device openRestricted(const std::string &selector, const char *settings) {
  constexpr const char *kVariable = "GRAPHC_VULKAN_RESTRICT";
  const char *set = std::getenv(kVariable);
  std::string before = set ? set : "";
  setenv(kVariable, settings, 1);
  Result<Device> device = Device::open(selector);
  setenv(kVariable, before.c_str(), 1);
  return valueOf(device);
}

TEST_F(ProgramTest, SplitsLongRunsBetweenDispatches) {
  // Each dispatch is taken to need 5 us and a little more.
  device = openRestricted(selector(), "submit_microseconds=9");
  Program program = load(kChain);
  for (int32_t first : {1, 2}) {
    Values input = countFrom(first, 7);
    uint64_t waits = device.counters().waits;
    EXPECT_EQ(growth(&Counters::submits,
                     [&] { EXPECT_EQ(runOn(program, input), chainOf(input)); }),
              2U);
    EXPECT_EQ(device.counters().waits, waits + 1);
  }
}

TEST_F(ProgramTest, RefusesMoreAllocationsThanTheDeviceAllows) {
  device = openRestricted(selector(), "max_allocation_count=2");
  TensorType type{DType::I32, {3}};
  std::vector tensors{valueOf(device.allocate(type)),
                      valueOf(device.allocate(type))};
  EXPECT_TRUE(failsWith(device.allocate(type), "at most 2 allocations"));
  tensors.pop_back();
  EXPECT_TRUE(device.allocate(type).ok());
}

TEST_F(ProgramTest, TakesItsOwnOutputAsInput) {
  Program program = load(kChain);
  std::vector<TensorView> once = valueOf(program.run({{viewOf({1, 2})}}));
  EXPECT_EQ(valuesOf(valueOf(program.run(once))[0]), chainOf(chainOf({1, 2})));
}

TEST_F(ProgramTest, ReplaysKnownExtentsAndForgetsOldOnes) {
  Program program = load(kChain);
  auto recordingsFor = [&](size_t n) {
    return growth(&Counters::recordings, [&] {
      Values input =
          countFrom(static_cast<int32_t>(device.counters().submits), n);
      EXPECT_EQ(runOn(program, input), chainOf(input));
    });
  };
  EXPECT_EQ(recordingsFor(60), 1U);
  EXPECT_EQ(recordingsFor(59), 1U);
  for (size_t n = 1; n < 50; ++n) {
    EXPECT_EQ(recordingsFor(n), 1U);
    EXPECT_EQ(recordingsFor(60), 0U);
  }
  EXPECT_EQ(recordingsFor(59), 1U);
}

TEST_F(ProgramTest, AHundredOutputsAreOneTransaction) {
  std::string body, names = "%y1", types = "!N";
  for (int i = 1; i <= 100; ++i)
    body += fmt::format(
        "%y{} = kernel.launch @next(%y{}) flops [0] : (!N) -> !N\n", i, i - 1);
  for (int i = 2; i <= 100; ++i) {
    names += fmt::format(", %y{}", i);
    types += ", !N";
  }
  Program program =
      load(kTypes + sumKernel("next", 1, kN, "1") +
           fmt::format(
               "func.func @main(%y0: !N) -> ({0}) {{ {1} return {2} : {0} }}",
               types, body, names));

  Counters before = device.counters();
  auto outputs = valueOf(program.run({{viewOf(countFrom(0, 67))}}));
  Counters after = device.counters();
  EXPECT_EQ(after.submits - before.submits, 1U);
  EXPECT_EQ(after.waits - before.waits, 1U);
  EXPECT_EQ(after.readbacks - before.readbacks, 1U);
  EXPECT_EQ(after.dispatches - before.dispatches, 100U);
  for (int i = 0; i < 100; ++i)
    EXPECT_EQ(valuesOf(outputs.at(i)), countFrom(i + 1, 67));
}

TEST_F(ProgramTest, OneRecordingServesAnyDeviceTensors) {
  Program program = load(kChain);
  std::vector<std::vector<DeviceTensor>> kept;
  for (int32_t first : {0, 100, 200}) {
    std::vector inputs{valueOf(device.upload(viewOf(countFrom(first, 9))))};
    kept.push_back(inputs);
    kept.push_back(valueOf(program.allocateOutputs(inputs)));
    EXPECT_EQ(program.run(inputs, kept.back()).message(), "");
    EXPECT_EQ(download(kept.back()[0]), chainOf(countFrom(first, 9)));
  }
  EXPECT_EQ(device.counters().recordings, 1U);
}

TEST_F(ProgramTest, RefusesWrongDeviceTensors) {
  Program program = load(kChain);
  TensorType type{DType::I32, {9}};
  std::vector in{valueOf(device.allocate(type))};
  std::vector shorter{valueOf(device.allocate({DType::I32, {8}}))};
  std::vector foreign{
      valueOf(valueOf(Device::open(selector())).allocate(type))};
  EXPECT_TRUE(failsWith(program.run(in, {}), "outputs are [y]"));
  EXPECT_TRUE(
      failsWith(program.run(in, shorter), "these inputs make it i32[9]"));
  EXPECT_TRUE(failsWith(program.run(in, in), "shares its memory"));
  EXPECT_TRUE(failsWith(program.run(in, foreign), "not on this device"));
}

TEST_F(ProgramTest, WeightsSpreadOverAllocationsAndOverflowIntoTheTable) {
  std::string constants, operands = "%x", types = "!T";
  for (int i = 1; i <= 20; ++i) {
    constants +=
        fmt::format("%w{0} = graph.constant dense<[{0}, 0, -{0}]> : !T\n", i);
    operands += fmt::format(", %w{}", i);
    types += ", !T";
  }
  auto physical = valueOf(vulkan::PhysicalDevice::find(selector()));
  physical.maxAllocationBytes = 3 * kTensorAlignment;
  // The probe of a layout would not fit.
  physical.info.target.matrixLayout = 0;
  device = Device(valueOf(vulkan::Context::open(physical)));
  Program program =
      load(sumKernel("sum", 21, "3") + fmt::format(R"(
    !T = tensor<3xi32>
    func.func @main(%x: !T) -> !T {{
      {}
      %y = kernel.launch @sum({}) flops [0] : ({}) -> !T
      return %y : !T
    }})",
                                                   constants, operands, types));
  EXPECT_EQ(runOn(program, {1, 2, 3}), (Values{211, 2, -207}));
  EXPECT_TRUE(
      failsWith(device.allocate({DType::U8, {769}}), "at most 768 bytes"));
}

TEST_F(ProgramTest, TransfersAreLargerThanTheirStaging) {
  Values values = countFrom(0, vulkan::kMaxStagingBytes / 4 + 77);
  DeviceTensor tensor = valueOf(device.upload(viewOf(values)));
  EXPECT_EQ(device.counters().submits, 2U);
  EXPECT_TRUE(download(tensor) == values);
}

TEST_F(ProgramTest, ASkippedDispatchPassesItsBarrierOn) {
  Program program =
      load(kTypes + sumKernel("full", 1, "1") + sumKernel("empty", 1, kN) + R"(
    !T = tensor<1xi32>
    func.func @main(%n: !N, %x: !T) -> (!N, !T) {
      %t = kernel.launch @full(%x) flops [0] : (!T) -> !T
      %e = kernel.launch @empty(%t) flops [0] : (!T) -> !N
      %y = kernel.launch @full(%t) flops [0] : (!T) -> !T
      return %e, %y : !N, !T
    })");
  ASSERT_FALSE(program.plan().dispatches[2].barrierBefore);

  static std::string calls;
  calls.clear();
  VolkDeviceTable spy{};
  spy.vkCmdBindPipeline = [](auto...) {};
  spy.vkCmdPushConstants = [](auto...) {};
  spy.vkCmdPipelineBarrier = [](auto, auto before, auto after, auto, auto count,
                                auto memory, auto...) {
    constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT,
                            kBoth = kWrites | VK_ACCESS_SHADER_READ_BIT;
    if ((before & after & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) && count == 1 &&
        (memory->srcAccessMask & kWrites) &&
        (memory->dstAccessMask & kBoth) == kBoth)
      calls += "barrier ";
  };
  spy.vkCmdDispatch = [](auto...) { calls += "dispatch "; };
  const vulkan::Executable &executable = program.executable();
  executable.record({spy, nullptr}, valueOf(executable.evaluate({0}, 0)));
  EXPECT_EQ(calls, "barrier dispatch barrier dispatch ");
}

TEST_F(ProgramTest, ValidationPoisonsWhatKernelsDoNotWrite) {
  Program program = load(kTypes + sumKernel("first_only", 1, "1") +
                         sumKernel("next", 1, kN, "5") + R"(
    func.func @main(%x: !N) -> (!N, !N) {
      %y = kernel.launch @first_only(%x) flops [0] : (!N) -> !N
      %t = kernel.launch @first_only(%x) flops [0] : (!N) -> !N
      %z = kernel.launch @next(%t) flops [0] : (!N) -> !N
      return %y, %z : !N, !N
    })");
  std::vector inputs{valueOf(device.upload(viewOf({7, 8})))};
  auto outputs = valueOf(program.allocateOutputs(inputs));
  EXPECT_EQ(program.run(inputs, outputs).message(), "");
  EXPECT_EQ(download(outputs[0]), (Values{7, -1}));
  EXPECT_EQ(download(outputs[1]), (Values{12, 4}));
  EXPECT_EQ(runOn(program, {7, 8}), (Values{7, -1}));
}

TEST_F(ProgramTest, ASynchronisationHazardFailsTheRun) {
  // In a process of its own, since every later run would fail too.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto fillTwice = [&] {
    DeviceTensor tensor = valueOf(device.allocate({DType::I32, {3}}));
    auto commands = valueOf(vulkan::Commands::create(device.context()));
    Status recorded = commands.record([&](vulkan::Recorder recorder) {
      recorder.poison(*tensor.buffer);
      recorder.poison(*tensor.buffer);
    });
    TearDown();
    std::_Exit(recorded.ok() && failsWith(commands.run(), "validation layer"));
  };
  EXPECT_EXIT(fillTwice(), testing::ExitedWithCode(1),
              "vulkan validation: .*WRITE.AFTER.WRITE");
}

TEST_F(ProgramTest, ProfilesEachDispatchInOrder) {
  Program program = load(kChain);
  std::vector inputs{valueOf(device.upload(viewOf(countFrom(1, 400))))};
  auto outputs = valueOf(program.allocateOutputs(inputs));
  std::vector<DispatchTime> times = valueOf(program.profile(inputs, outputs));
  ASSERT_EQ(times.size(), 2U);
  EXPECT_GT(times[0].duration, 0);
  EXPECT_EQ(times[1].start, times[0].duration);
  EXPECT_EQ(download(outputs[0]), chainOf(countFrom(1, 400)));
}

TEST_F(ProgramTest, PipelineCacheIsUsedOnlyWhenIntact) {
  auto hits = [&] {
    return growth(&Counters::pipelineCacheHits, [&] {
      Program program = load(kChain);
      EXPECT_EQ(runOn(program, {4, 5}), chainOf({4, 5}));
    });
  };
  EXPECT_EQ(hits(), 0U);
  EXPECT_EQ(hits(), 1U);

  std::filesystem::path file =
      *std::filesystem::directory_iterator(folder / kPipelineCacheFolder);
  resize_file(file, file_size(file) - 1);
  EXPECT_EQ(hits(), 0U);
  EXPECT_EQ(hits(), 1U);

  // A whole file, but from another vendor's driver.
  std::string name = relative(file, folder);
  std::vector<std::byte> data = readCacheFile(name).value();
  data[offsetof(VkPipelineCacheHeaderVersionOne, vendorID)] ^= std::byte{1};
  writeCacheFile(name, data);
  EXPECT_EQ(hits(), 0U);
}

TEST_F(ProgramTest, ThreadsShareADevice) {
  Program programs[] = {load(kChain), load(kChain)};
  std::vector<std::jthread> threads;
  for (Program &program : programs)
    threads.emplace_back([&program] {
      for (int32_t n = 1; n < 20; ++n)
        EXPECT_EQ(runOn(program, countFrom(n, n)), chainOf(countFrom(n, n)));
    });
}

TEST_F(ProgramTest, DevicesAreFoundByIndexOrName) {
  const DeviceInfo &info = device.info();
  EXPECT_EQ(valueOf(findDevice(std::to_string(info.index))).name, info.name);
  EXPECT_EQ(valueOf(findDevice(info.name.substr(1))).name, info.name);
  EXPECT_TRUE(failsWith(findDevice("abacus"), info.name));
  EXPECT_TRUE(failsWith(findDevice("99"), "no Vulkan device matches \"99\""));
}

} // namespace
} // namespace graphc::test

// Runs on the device that GRAPHC_TEST_DEVICE selects. Times are planted, so no
// test depends on what is really faster.
#include "lib/compiler/Source.h"
#include "lib/tune/Heater.h"
#include "lib/tune/Problem.h"
#include "lib/tune/Rig.h"
#include "lib/tune/Scratch.h"
#include "lib/tune/Tuner.h"
#include "runtime/Cache.h"
#include "test/runtime/Expect.h"

#include <fmt/format.h>

#include <fstream>
#include <set>
#include <thread>

namespace graphc::tune {
namespace {

using compiler::Ir;
using runtime::valueOf;
namespace fs = std::filesystem;

template <typename T>
T valueOf(llvm::Expected<T> result) {
  if (!result)
    throw std::runtime_error(llvm::toString(result.takeError()));
  return std::move(*result);
}

/// Sums the rows of `function(x)`, for which there are at least three configs.
std::string rowSums(const std::string &function = "neg",
                    const std::string &rows = "n[1..6]",
                    const std::string &guards = "") {
  return fmt::format(R"(
    !in = tensor<?x64xf32, #graph.dims<"{0}">>
    !out = tensor<?x1xf32, #graph.dims<"{0}">>
    func.func @main(%x: !in) -> !out {{
      {2}
      %y = graph.unary {1} %x : !in
      %z = graph.reduce sum %y [1] : !in
      return %z : !out
    }})",
                     rows, function, guards);
}

Ir optimized(const std::string &text) {
  Ir program =
      valueOf(valueOf(compiler::Source::fromMlir(text, "test")).import({}));
  return valueOf(program.lower(Phase::Optimized, Target(), {}));
}

class TuneTest : public runtime::CacheFolderTest {
protected:
  TuneTest() { plantTimes({100, 10, 50}); }

  static runtime::Device open() {
    setenv("GRAPHC_VULKAN_VALIDATION", "1", 1);
    const char *name = std::getenv("GRAPHC_TEST_DEVICE");
    return valueOf(runtime::Device::open(name ? name : ""));
  }

  /// By rank. Later candidates are slow.
  void plantTimes(const std::vector<double> &times) {
    options.editTime = [=](size_t rank, double) {
      return rank < times.size() ? times[rank] : 1000;
    };
  }

  /// Replaces rank 1 by the kernel of another program.
  void plantKernelOf(const std::string &text) {
    Ir other = optimized(text);
    runtime::ModuleRef wrong =
        compileAlone(problemOf(other).fusion(), {}, Target());
    options.editPlan = [=](size_t rank, runtime::Plan &plan) {
      if (rank == 1)
        plan = wrong->contents().plans[0];
    };
  }

  Problem problemOf(const Ir &program) {
    return findProblems(program.module(), device.info()).at(0);
  }

  /// Tunes as a new process would, and leaves the rank that was set in
  /// `chosen`.
  Summary tune(const std::string &text = rowSums()) {
    Ir program = optimized(text);
    Problem problem = problemOf(program);
    Summary summary = valueOf(Tuner(device, options).tune(program.module()));
    mlir::Attribute config = problem.fusion().getConfigAttr();
    chosen = -1;
    for (auto [rank, candidate] : llvm::enumerate(problem.candidates)) {
      setConfig(problem.fusion(), candidate);
      if (problem.fusion().getConfigAttr() == config)
        chosen = int(rank);
    }
    return summary;
  }

  fs::path storedFile() {
    return fs::directory_iterator(folder / kTuningFolder)->path();
  }

  runtime::Device device = open();
  TunerOptions options;
  int chosen = -1;
};

TEST_F(TuneTest, ASecondRunTunesNothing) {
  Summary first = tune();
  EXPECT_EQ(first.tuned, 1u);
  EXPECT_EQ(first.improved, 1u);
  EXPECT_EQ(chosen, 1);
  EXPECT_FALSE(fs::exists(folder / runtime::kPipelineCacheFolder));

  uint64_t submits = device.counters().submits;
  plantTimes({1, 10, 50});
  Summary second = tune();
  EXPECT_EQ(second.tuned, 0u);
  EXPECT_EQ(second.known, 1u);
  EXPECT_EQ(chosen, 1);
  EXPECT_EQ(device.counters().submits, submits);
}

TEST_F(TuneTest, AnotherDriverTunesAgain) {
  tune();
  auto tunedWith = [&](const runtime::DeviceInfo &info) {
    return valueOf(Tuner(info, options).tune(optimized(rowSums()).module()))
        .tuned;
  };
  runtime::DeviceInfo info = device.info();
  EXPECT_EQ(tunedWith(info), 0u);
  info.driver += ".1";
  EXPECT_EQ(tunedWith(info), 1u);
}

TEST_F(TuneTest, ADamagedFileTunesAgain) {
  tune();
  std::fstream(storedFile()).seekp(40).put('#');
  EXPECT_EQ(tune().tuned, 1u);
  fs::resize_file(storedFile(), fs::file_size(storedFile()) / 2);
  EXPECT_EQ(tune().tuned, 1u);

  Record record = loadAllRecords().at(0);
  record.config["threads"] = 7;
  saveRecord(record);
  EXPECT_EQ(tune().tuned, 1u);
  EXPECT_EQ(tune().tuned, 0u);
}

TEST_F(TuneTest, ACandidateThatWritesNothingIsRejected) {
  options.editPlan = [](size_t rank, runtime::Plan &plan) {
    if (rank == 1)
      plan.dispatches[0].grid[0] = runtime::Expression::constant(0);
  };
  EXPECT_EQ(tune().rejected, 1u);
  // It had been dropped after the heat, as too slow beside the wrong one.
  EXPECT_EQ(chosen, 2);
}

TEST_F(TuneTest, ACandidateThatComputesSomethingElseIsRejected) {
  plantKernelOf(rowSums("sin"));
  plantTimes({100, 10, 200});
  EXPECT_EQ(tune(rowSums("tanh")).rejected, 1u);
  EXPECT_EQ(chosen, 0);
}

// With signed inputs every sum of roots is a NaN, and so is every sum of
// logarithms.
TEST_F(TuneTest, NaNsDoNotHideAWrongResult) {
  plantKernelOf(rowSums("log"));
  EXPECT_EQ(tune(rowSums("sqrt")).rejected, 1u);
  EXPECT_EQ(chosen, 2);
}

TEST_F(TuneTest, ACandidateThatCannotBeLoadedIsSkipped) {
  options.editPlan = [](size_t rank, runtime::Plan &plan) {
    if (rank == 1)
      plan.required.sharedMemoryBytes = 1 << 30;
  };
  EXPECT_EQ(tune().rejected, 0u);
  EXPECT_EQ(chosen, 2);
}

TEST_F(TuneTest, EveryCopyOfAColdInputGivesTheSameResult) {
  Ir program = optimized(R"(
    func.func @main(%x: tensor<5x64xf32>) -> tensor<5x1xf32> {
      %y = graph.reduce sum %x [1] : tensor<5x64xf32>
      return %y : tensor<5x1xf32>
    })");
  Problem problem = problemOf(program);
  runtime::ModuleRef kernel = compileAlone(problem.fusion(), {}, Target());
  auto sumsOf = [&](Rig &rig) {
    HostTensor sums = valueOf(rig.resultsOf(1, 0xff)).at(0);
    return std::vector(sums.data<float>(), sums.data<float>() + 5);
  };
  Rig warm = valueOf(Rig::create(device, {kernel, kernel}));
  Rig cold = valueOf(Rig::create(device, {kernel, kernel}, 0));
  ASSERT_TRUE(warm.fill({}, -1, 1).ok() && cold.fill({}, -1, 1).ok());
  for (int turn = 0; turn < 3; ++turn)
    EXPECT_EQ(sumsOf(cold), sumsOf(warm));
  std::set<uint64_t> read;
  for (const runtime::Dispatch &dispatch : cold.contents().plans[0].dispatches)
    for (const runtime::Parameter &parameter : dispatch.tabled)
      if (parameter.kind == runtime::Parameter::Kind::Input)
        read.insert(parameter.index);
  EXPECT_EQ(read.size(), 64u);
  cold.keepCodeLoaded();
  EXPECT_EQ(valueOf(cold.time({0, 1, 1})).size(), 3u);
}

TEST_F(TuneTest, ATinyGainKeepsTheDefault) {
  plantTimes({100, 99.5, 100});
  EXPECT_EQ(tune().improved, 0u);
  EXPECT_EQ(chosen, 0);
}

TEST_F(TuneTest, WithNoTimeOnlyStoredResultsAreUsed) {
  tune();
  options.budgetSeconds = 0;
  EXPECT_EQ(tune().known, 1u);
  EXPECT_EQ(chosen, 1);
  EXPECT_EQ(tune(rowSums("abs")).skipped, 1u);
  EXPECT_EQ(chosen, -1);
  EXPECT_EQ(loadAllRecords().size(), 1u);
}

TEST_F(TuneTest, TheBudgetCoversAllCalls) {
  Tuner tuner(device, options);
  Summary first = valueOf(tuner.tune(optimized(rowSums()).module()));
  tuner.options.budgetSeconds = first.seconds;
  EXPECT_EQ(valueOf(tuner.tune(optimized(rowSums("abs")).module())).skipped,
            1u);
}

TEST_F(TuneTest, KeysHoldOpsAndRangesButNoNames) {
  auto key = [&](const std::string &text) {
    return problemOf(optimized(text)).key;
  };
  EXPECT_EQ(key(rowSums()), key("\n\n" + rowSums("neg", "batch[1..6]")));
  EXPECT_NE(key(rowSums()), key(rowSums("abs")));
  EXPECT_NE(key(rowSums()), key(rowSums("neg", "n[2..6]")));
}

TEST_F(TuneTest, ExtentsKeepToTheGuards) {
  auto extents = [](const char *guards) {
    return chooseExtents(optimized(rowSums("neg", "n[1..6]", guards)).module());
  };
  EXPECT_EQ(extents(""), (SymbolValues{{"n", 6}}));
  EXPECT_EQ(extents(R"(graph.guard le ["n[1..6]", 4] "few")"),
            (SymbolValues{{"n", 4}}));
  EXPECT_EQ(extents(R"(graph.guard le ["n[1..6]", 2] "few"
                       graph.guard le [4, "n[1..6]"] "many")"),
            std::nullopt);
}

// Software devices are never warmed, so nothing else here would make one.
TEST_F(TuneTest, TheHeaterCompiles) {
  Ir program = optimized(rowSums());
  EXPECT_EQ(
      Heater::create(device, program.module().getContext()).status().message(),
      "");
}

TEST_F(TuneTest, WritersOfOneKeyNeverDamageIt) {
  Record record{std::string(32, 'a')};
  saveRecord(record);
  std::vector<std::jthread> writers;
  for (size_t writer = 0; writer < 4; ++writer)
    writers.emplace_back([=]() mutable {
      record.op.assign(1000 * writer, 'x');
      for (int i = 0; i < 25; ++i) {
        saveRecord(record);
        EXPECT_TRUE(loadRecord(record.key));
      }
    });
}

} // namespace
} // namespace graphc::tune

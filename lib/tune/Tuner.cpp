// Problems are taken in batches. All candidates of a batch are compiled at
// once, which is most of the time; then the processors rest while each problem
// is timed in turn, with only its own tensors on the device.
#include "lib/tune/Tuner.h"

#include "lib/support/Error.h"
#include "lib/support/Interrupt.h"
#include "lib/tune/Heater.h"
#include "lib/tune/Problem.h"
#include "lib/tune/Race.h"
#include "lib/tune/Scratch.h"

#include "mlir/IR/Threading.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <future>

using namespace mlir;
using graphc::runtime::Result;
using graphc::runtime::Status;

namespace graphc::tune {
namespace {

/// Candidates in a batch, for each thread. More keep the threads busy; fewer
/// keep closer to a budget.
constexpr size_t kBatchPerThread = 16, kBudgetedBatchPerThread = 2;

/// Appends a line for each timed candidate to the file `$GRAPHC_TUNE_LOG`.
Status appendToLog(const Problem &problem, const Outcome &outcome) {
  const char *path = std::getenv("GRAPHC_TUNE_LOG");
  if (!path || !*path)
    return {};
  std::string lines, op = problem.describe();
  for (const auto &[rank, timing] : outcome.byRank)
    lines += llvm::formatv(
        "{0}\n", llvm::json::Value(llvm::json::Object{
                     {"key", problem.key},
                     {"emitter", problem.fusion().getEmitter()},
                     {"op", op},
                     {"uses", problem.useCount()},
                     {"config", settingsJson(problem.candidates[rank])},
                     {"rank", rank},
                     {"us", timing.microseconds},
                     {"samples", timing.samples},
                     {"winner", rank == outcome.winner},
                     {"rejected", timing.rejected}}));
  std::error_code error;
  llvm::raw_fd_ostream file(path, error, llvm::sys::fs::OF_Append);
  if (!error) {
    // One write, so that the lines of several processes do not mix.
    file.SetUnbuffered();
    file << lines;
    error = file.error();
    file.clear_error();
  }
  if (error)
    return runtime::fail(runtime::Code::InvalidArgument,
                         "cannot write GRAPHC_TUNE_LOG, ", path, ": ",
                         error.message());
  return {};
}

runtime::ModuleRef withEditedPlan(const runtime::ModuleRef &module,
                                  function_ref<void(runtime::Plan &)> edit) {
  runtime::ModuleContents contents = module->contents();
  edit(contents.plans.front());
  auto edited = runtime::Module::create(std::move(contents), module);
  return edited.ok() ? *edited : nullptr;
}

} // namespace

/// One call of `tune`.
class Tuner::Job {
public:
  Job(Tuner &tuner, ModuleOp module)
      : tuner(tuner), options(tuner.options), module(module),
        context(module.getContext()), target(graph::getTarget(module)) {}

  Status run() {
    std::vector<Problem> problems = findProblems(module, tuner.info), unknown;
    for (const Problem &problem : problems)
      if (recall(problem))
        ++summary.known;
      else
        unknown.push_back(problem);
    if (!unknown.empty() && hasTime())
      GRAPHC_TRY(tuneAll(unknown));
    summary.skipped = unknown.size() - summary.tuned;
    summary.seconds = seconds();
    for (const Problem &problem : problems)
      if (auto winner = tuner.winners.find(problem.key);
          winner != tuner.winners.end())
        problem.apply(winner->second);
    return {};
  }

  Summary summary;

private:
  using Clock = std::chrono::steady_clock;
  using Modules = std::vector<runtime::ModuleRef>;

  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  bool hasTime() const {
    return tuner.spentSeconds + seconds() < options.budgetSeconds &&
           !interrupt.isRequested();
  }

  /// A file can hold any config, so only a candidate is believed.
  bool recall(const Problem &problem) {
    if (tuner.winners.contains(problem.key))
      return true;
    std::optional<Record> record = loadRecord(problem.key);
    if (!record || !llvm::is_contained(problem.candidates, record->config))
      return false;
    tuner.winners[problem.key] = record->config;
    return true;
  }

  Status tuneAll(ArrayRef<Problem> problems) {
    std::optional<SymbolValues> allowed = chooseExtents(module);
    if (!allowed)
      return {};
    extents = *allowed;
    loadCompilerDialects(context);
    for (const Problem &problem : problems)
      candidateCount += problem.candidates.size();
    size_t batchSize =
        context->getNumThreads() * (std::isinf(options.budgetSeconds)
                                        ? kBatchPerThread
                                        : kBudgetedBatchPerThread);
    while (!problems.empty() && hasTime()) {
      size_t count = 0;
      for (size_t size = 0; count < problems.size() && size < batchSize;
           ++count)
        size += problems[count].candidates.size();
      GRAPHC_TRY(tuneBatch(problems.take_front(count)));
      problems = problems.drop_front(count);
    }
    return {};
  }

  Status prepareDevice() {
    if (!tuner.device) {
      GRAPHC_TRY_VALUE(opened,
                       runtime::Device::open(std::to_string(tuner.info.index)));
      tuner.device = opened;
    }
    if (!heater && tuner.info.type != runtime::DeviceType::Cpu) {
      GRAPHC_TRY_VALUE(created, Heater::create(*tuner.device, context));
      heater.emplace(std::move(created));
    }
    return {};
  }

  /// By problem and by rank; null where the compiler failed.
  std::vector<Modules> compile(ArrayRef<Problem> batch) {
    std::vector<Modules> modules;
    std::vector<std::pair<size_t, size_t>> tasks;
    for (auto [index, problem] : llvm::enumerate(batch)) {
      modules.emplace_back(problem.candidates.size());
      for (size_t rank : llvm::seq(problem.candidates.size()))
        tasks.emplace_back(index, rank);
    }
    parallelForEach(context, tasks, [&](std::pair<size_t, size_t> task) {
      if (interrupt.isRequested())
        return;
      auto [index, rank] = task;
      runtime::ModuleRef &result = modules[index][rank];
      const Problem &problem = batch[index];
      result = (problem.choosesAlgorithm() ? compileAlgorithm : compileAlone)(
          problem.fusion(), problem.candidates[rank], target);
      if (result && options.editPlan)
        result = withEditedPlan(result, [&](runtime::Plan &plan) {
          options.editPlan(task.second, plan);
        });
    });
    return modules;
  }

  Status tuneBatch(ArrayRef<Problem> batch) {
    auto opening =
        std::async(std::launch::async, [&] { return prepareDevice(); });
    std::vector<Modules> modules = compile(batch);
    GRAPHC_TRY(opening.get());

    // A default that does not compile is reported when the program's kernels
    // are generated.
    std::vector<std::optional<Result<Rig>>> rigs(batch.size());
    parallelFor(context, 0, batch.size(), [&](size_t i) {
      if (modules[i].front() && !interrupt.isRequested())
        rigs[i] =
            batch[i].choosesAlgorithm()
                ? Rig::createApart(*tuner.device, modules[i])
                : Rig::create(*tuner.device, modules[i], batch[i].coldInput);
      size_t done = compiledCount += modules[i].size();
      if (options.progress)
        options.progress(done, candidateCount);
    });
    for (auto [problem, rig] : llvm::zip_equal(batch, rigs)) {
      // After an interrupt, a rig may lack some of its candidates.
      if (!rig || interrupt.isRequested())
        continue;
      GRAPHC_TRY(rig->status());
      GRAPHC_TRY(decide(problem, **rig));
      rig.reset();
    }
    return {};
  }

  Status decide(const Problem &problem, Rig &rig) {
    RaceRules rules{extents, problem.tolerance(), nullptr, options.editTime};
    if (heater)
      rules.warmUp = [&] { return heater->warm(); };
    if (heater && problem.useCount() > 2)
      rig.keepCodeLoaded();
    GRAPHC_TRY_VALUE(outcome, race(rig, rules));
    const emit::Config &config = problem.candidates[outcome.winner];
    tuner.winners[problem.key] = config;
    if (std::error_code error = saveRecord(
            {problem.key, config, problem.fusion().getEmitter().str(),
             problem.describe(), tuner.info.name, tuner.info.driver,
             outcome.byRank[outcome.winner].microseconds,
             outcome.byRank[0].microseconds}))
      summary.unsaved = error;
    ++summary.tuned;
    summary.improved += outcome.winner != 0;
    for (const auto &[rank, timing] : outcome.byRank)
      summary.rejected += timing.rejected;
    return appendToLog(problem, outcome);
  }

  Tuner &tuner;
  const TunerOptions &options;
  ModuleOp module;
  MLIRContext *context;
  Target target;
  Clock::time_point start = Clock::now();
  Interrupt interrupt = Interrupt::ofThisThread();
  SymbolValues extents;
  std::optional<Heater> heater;
  size_t candidateCount = 0;
  std::atomic<size_t> compiledCount = 0;
};

llvm::Expected<Summary> Tuner::tune(ModuleOp module) {
  // A candidate that does not compile is skipped, and is nobody's error.
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  Job job(*this, module);
  Status status = job.run();
  if (!status.ok())
    return makeError("cannot tune: {}", status.message());
  spentSeconds += job.summary.seconds;
  return job.summary;
}

std::function<llvm::Error(ModuleOp)> Tuner::hook() {
  return [this](ModuleOp module) { return tune(module).takeError(); };
}

} // namespace graphc::tune

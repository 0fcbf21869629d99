// graphc-fuzz: compares random programs on a device with the reference.
//
// A worker process does all the work, and records each trial's verdict in
// memory that it shares with its parent. After a crash the parent adds that
// verdict and starts another worker, which replays the record to where the
// first one was. So a crash is shrunk like any other failure.
#include "lib/compiler/Errors.h"
#include "lib/io/File.h"
#include "lib/io/Npz.h"
#include "lib/io/TargetJson.h"
#include "tools/graphc-fuzz/Random.h"
#include "tools/graphc-fuzz/Trial.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"

#include <chrono>
#include <cstring>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace graphc;
using namespace graphc::fuzz;
using llvm::Error;
using llvm::Expected;
namespace cl = llvm::cl;

namespace {

cl::OptionCategory category("Options");
template <typename T>
struct Flag : cl::opt<T> {
  template <typename... More>
  Flag(const char *name, const char *help, const More &...more)
      : cl::opt<T>(llvm::StringRef(name), cl::desc(help), cl::cat(category),
                   more...) {}
};

Flag<uint64_t> firstSeed("seed", "The first program; the others follow it");
Flag<uint64_t> count("count", "How many programs", cl::init(100));
Flag<unsigned> seconds("seconds", "Start no program after this time");
Flag<unsigned> jobs("jobs", "Processes, each with a device", cl::init(1));
Flag<std::string> deviceName("device",
                             "An index, a name, `simulator` or `reference`");
Flag<std::string> targetName("target",
                             "Only `native`, `portable` or this file");
Flag<std::string> folder("output", "The folder for failures",
                         cl::init("fuzz-failures"));
Flag<unsigned> mostFailures("failures", "End a job after so many",
                            cl::init(20));
Flag<unsigned> mostShrinks("shrinks", "Trials to spend on a failure",
                           cl::init(300));
Flag<bool> listsOps("ops", "Only count the ops of each kind in the programs");
Flag<Fault> fault(
    "plant", "Damage the compiler's work on purpose",
    cl::values(clEnumValN(Fault::Fusion, "fusion", "Lose an op"),
               clEnumValN(Fault::Layout, "layout", "Forget a transpose"),
               clEnumValN(Fault::Arena, "arena", "Overlap two temporaries"),
               clEnumValN(Fault::Edge, "edge", "Misplace the edges of tiles"),
               clEnumValN(Fault::Overrun, "overrun", "Write on guard bytes"),
               clEnumValN(Fault::Barrier, "barrier", "Drop a barrier"),
               clEnumValN(Fault::Race, "race",
                          "Drop the barriers inside kernels"),
               clEnumValN(Fault::Crash, "crash", "Die on a reduction")));

constexpr const char *kOutcomeNames[] = {
    "passed",  "limit",     "refusal",        "mismatch",
    "overrun", "violation", "device failure", "crash"};
/// A trial that takes longer counts as a crash.
constexpr unsigned kTrialSeconds = 300;
constexpr size_t kMostTrials = 1000;
/// A context never frees its types and attributes.
constexpr uint64_t kProgramsPerContext = 50;
/// The worker's exit status when it needs a new device.
constexpr int kRestart = 3;

/// What outlasts the workers of one job.
struct Record {
  uint64_t job = 0, done = 0, failures = 0, limited = 0;
  Tally tally;
  /// The trials of the current seed, with the message of the last to fail.
  size_t trials = 0;
  Outcome outcomes[kMostTrials];
  char message[2000];
  enum : uint8_t { Starting, Preparing, Trying, Explaining } state = Starting;

  /// The current program, among those of all jobs.
  uint64_t position() const { return done * jobs + job; }
  void add(const Verdict &verdict) {
    outcomes[trials++] = verdict.outcome;
    if (verdict.outcome == outcomes[0])
      std::snprintf(message, sizeof message, "%s", verdict.message.c_str());
  }
  void finishProgram() {
    ++done;
    trials = 0;
  }
};

template <typename... Args>
void print(fmt::format_string<Args...> format, Args &&...args) {
  fmt::print(format, std::forward<Args>(args)...);
  std::fflush(stdout);
}

/// Hides some features of a device, and lowers some of its limits.
Target weaken(Target target, Random &random) {
  target.name = "weakened";
  for (bool *feature :
       {&target.float16, &target.int64, &target.storage8, &target.storage16})
    *feature &= random.percent(60);
  if (random.percent(30))
    target.subgroupSize = 0;
  if (!target.float16 || !target.storage16 || !target.subgroupSize ||
      random.percent(20))
    target.matrixM = target.matrixN = target.matrixK = 0;
  if (!target.hasMatrices() || random.percent(50))
    target.matrixLayout = 0;
  if (random.percent(50))
    target.sharedMemoryBytes = Target().sharedMemoryBytes;
  if (random.percent(50))
    target.maxWorkgroupSize = Target().maxWorkgroupSize;
  if (random.percent(25))
    target.maxGridWidth = random.oneOf({2, 3, 16});
  target.computeUnits = random.oneOf({0, 1, 4, 132});
  return target;
}

/// Stands for `native` where there is no device.
Target imagineDevice(Random &random) {
  // Subgroups, the matrices' M, N and K, and their layout.
  using Kind = std::array<uint32_t, 5>;
  auto [lanes, m, n, k, layout] = random.oneOf<Kind>({{32, 16, 16, 16, 1},
                                                      {32, 16, 16, 16, 1},
                                                      {32, 16, 16, 16, 1},
                                                      {32, 16, 16, 16},
                                                      {64, 16, 16, 16},
                                                      {32, 16, 8, 16},
                                                      {16, 8, 16, 16},
                                                      {8, 8, 8, 8, 2},
                                                      {4},
                                                      {16},
                                                      {64},
                                                      {128}});
  return {.name = fmt::format("subgroups{}", lanes),
          .subgroupSize = lanes,
          .maxWorkgroupSize = random.oneOf({256U, 1024U, 1024U}),
          .sharedMemoryBytes = random.oneOf({32U, 48U, 48U, 64U}) << 10,
          .float16 = true,
          .float64 = true,
          .int64 = true,
          .storage8 = true,
          .storage16 = true,
          .matrixM = m,
          .matrixN = n,
          .matrixK = k,
          .matrixLayout = layout,
          .computeUnits = random.oneOf({1U, 8U, 132U})};
}

Engine engine() {
  return deviceName == "simulator"   ? Engine::Simulator
         : deviceName == "reference" ? Engine::Reference
                                     : Engine::Vulkan;
}

Settings chooseSettings(uint64_t seed, const runtime::Device *device,
                        const std::optional<Target> &fixed) {
  Random random(~seed);
  Target native = device ? device->info().target : imagineDevice(random);
  Settings settings{seed, fixed.value_or(native)};
  settings.f16 = random.percent(30);
  settings.fuse = random.percent(88);
  settings.channelsLast = random.percent(95);
  settings.randomChoices = random.percent(55);
  settings.spreadsArena = random.percent(50);
  settings.engine = engine();
  if (targetName == "native")
    return settings;
  if (int64_t kind = random.between(device ? 0 : 2, 9); !fixed && kind < 3) {
    settings.target = Target();
    if (kind == 0 && fault == Fault::None)
      settings.firstTarget = native;
  } else if (!fixed && kind < 5) {
    settings.target = weaken(native, random);
  }
  return settings;
}

Expected<std::optional<Target>> readTarget() {
  if (targetName.empty() || targetName == "native")
    return std::nullopt;
  if (targetName == "portable")
    return Target();
  GRAPHC_EXPECT(file, io::readFile(targetName));
  return compiler::inFile(targetName,
                          io::parseTarget(file->getBuffer(), "file"));
}

std::string describe(const Settings &settings) {
  return fmt::format("target {}{}{}{}{}{}", settings.target.name,
                     settings.firstTarget ? " as the second plan" : "",
                     settings.f16 ? ", precision f16" : "",
                     settings.fuse ? "" : ", no fusion",
                     settings.channelsLast ? "" : ", no change of layout",
                     settings.randomChoices ? ", random configs" : "");
}

class Worker {
public:
  Worker(Record &record, std::function<bool()> hasTime)
      : record(record), hasTime(std::move(hasTime)) {}

  Error run() {
    if (engine() == Engine::Vulkan) {
      GRAPHC_EXPECT(opened,
                    compiler::toExpected(runtime::Device::open(deviceName)));
      device = std::make_unique<runtime::Device>(opened);
      if (record.position() == 0 && record.trials == 0)
        print("device: {} ({}){}\n", opened.info().name, opened.info().driver,
              runtime::vulkanValidationRequested() ? ", validated" : "");
    }
    GRAPHC_EXPECT(fixed, readTarget());
    std::shared_ptr<mlir::MLIRContext> context;
    while (record.position() < count && record.failures < mostFailures &&
           (record.trials > 0 || hasTime())) {
      if (!context || record.done % kProgramsPerContext == 0)
        context = compiler::makeContext();
      record.state = Record::Preparing;
      alarm(kTrialSeconds);
      GRAPHC_CHECK(
          tryProgram(context, chooseSettings(firstSeed + record.position(),
                                             device.get(), fixed)));
      record.finishProgram();
    }
    return Error::success();
  }

private:
  Outcome judge(const Case &subject) {
    if (trial == record.trials) {
      Tally unused;
      alarm(kTrialSeconds);
      record.state = Record::Trying;
      record.add(runTrial(subject, device.get(), fault,
                          trial == 0 ? record.tally : unused));
      record.state = Record::Preparing;
      if (record.outcomes[trial] == Outcome::DeviceFailure)
        _exit(kRestart);
    }
    return record.outcomes[trial++];
  }

  Error tryProgram(const std::shared_ptr<mlir::MLIRContext> &context,
                   const Settings &settings) {
    Expected<Case> subject = generate(context, settings);
    if (!subject) {
      ++record.failures;
      print("seed {}: refusal: {}\n", settings.seed,
            llvm::toString(subject.takeError()));
      return Error::success();
    }
    if (auto error = checkGradients(*subject, record.tally)) {
      ++record.failures;
      return report({subject->marked, subject->runs, settings},
                    "wrong gradients: " + *error);
    }
    trial = 0;
    Outcome outcome = judge(*subject);
    record.limited += outcome == Outcome::Limited;
    if (outcome <= Outcome::Limited)
      return Error::success();
    Case small = shrink(*subject, [&](const Case &candidate) {
      return trial <= std::min<size_t>(mostShrinks, kMostTrials - 1) &&
             judge(candidate) == outcome;
    });
    ++record.failures;
    GRAPHC_CHECK(report(
        small, fmt::format("{} with {}: {}", kOutcomeNames[size_t(outcome)],
                           describe(small.settings), record.message)));
    record.state = Record::Explaining;
    if (auto fused = llvm::expectedToOptional(optimize(small)))
      return io::writeFile(stemOf(small) + ".fused.mlir",
                           llvm::StringRef(fused->print()));
    return Error::success();
  }

  static std::string stemOf(const Case &subject) {
    return fmt::format("{}/{}", folder.getValue(), subject.settings.seed);
  }

  static Error report(const Case &subject, std::string finding) {
    std::string stem = stemOf(subject);
    std::ranges::replace(finding, '\n', ' ');
    print("seed {}: {}\n  see {}.mlir\n", subject.settings.seed, finding, stem);
    if (std::error_code error = llvm::sys::fs::create_directories(folder))
      return makeError("cannot make {}: {}", folder.getValue(),
                       error.message());

    compiler::Ir program = subject.program->clone();
    graph::setTarget(program.module(), subject.settings.target);
    std::string text = "// " + finding + "\n";
    // Unlike `<<`, this writes the weights too.
    llvm::raw_string_ostream stream(text);
    program.module().print(stream);
    GRAPHC_CHECK(io::writeFile(stem + ".mlir", llvm::StringRef(text)));
    std::vector<NamedTensor> inputs;
    for (auto [input, tensor] :
         llvm::zip_equal(program.inputs(), subject.runs.front()))
      inputs.push_back({input.name, tensor});
    GRAPHC_EXPECT(archive, io::serializeNpz(inputs));
    return io::writeFile(stem + ".npz", llvm::StringRef(archive));
  }

  Record &record;
  std::function<bool()> hasTime;
  std::unique_ptr<runtime::Device> device;
  /// The number of the next trial of this seed.
  size_t trial = 0;
};

/// The child ends with its parent.
pid_t forkDependent() {
  pid_t child = fork();
  if (child == 0)
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  return child;
}

/// Runs workers until one finishes. False if one could not do its work.
bool supervise(Record &record, const std::function<bool()> &hasTime) {
  while (true) {
    record.state = Record::Starting;
    pid_t worker = forkDependent();
    if (worker == 0) {
      Error error = Worker(record, hasTime).run();
      bool failed = bool(error);
      llvm::logAllUnhandledErrors(std::move(error), llvm::errs(), "error: ");
      record.state = Record::Starting;
      _exit(failed);
    }
    int status = 0;
    if (worker < 0 || waitpid(worker, &status, 0) < 0)
      return false;
    if (record.state == Record::Starting)
      return status == 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) == kRestart)
      continue;
    std::string cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                            : "the process exited";
    if (record.state == Record::Trying) {
      record.add({Outcome::Crash, cause});
      continue;
    }
    if (record.state == Record::Preparing) {
      ++record.failures;
      print("seed {}: crash outside a trial: {}\n",
            firstSeed + record.position(), cause);
    }
    record.finishProgram();
  }
}

/// Gives the exit status.
int summarize(llvm::ArrayRef<Record> records, double elapsed) {
  auto sum = [&](auto field) {
    uint64_t total = 0;
    for (const Record &record : records)
      if constexpr (requires { record.*field; })
        total += record.*field;
      else
        total += record.tally.*field;
    return total;
  };
  print("programs: {} from seed {} in {:.0f} s, {} of them beyond a limit\n"
        "kernels: {}\n"
        "runs: {}, and {} left out\n"
        "outputs: {}, {} of them compared sharply\n"
        "elements: {} exact, {} close, {} loose or unknown\n"
        "gradients: {} compared with differences\n"
        "failures: {}\n",
        sum(&Record::done), firstSeed.getValue(), elapsed,
        sum(&Record::limited), sum(&Tally::kernels), sum(&Tally::runs),
        sum(&Tally::skippedRuns), sum(&Tally::outputs),
        sum(&Tally::sharpOutputs), sum(&Tally::exact), sum(&Tally::close),
        sum(&Tally::loose), sum(&Tally::gradients), sum(&Record::failures));
  return sum(&Record::failures) > 0;
}

/// Prints every op of the graph dialect, with how often the programs hold it.
void listOps() {
  std::shared_ptr<mlir::MLIRContext> context = compiler::makeContext();
  std::map<std::string, uint64_t> counts;
  for (auto name : context->getRegisteredOperationsByDialect("graph"))
    counts[name.getStringRef().str()] = 0;
  auto observe = [&](mlir::ModuleOp module) {
    module.walk([&](mlir::Operation *op) {
      if (llvm::isa<graph::GraphDialect>(op->getDialect()))
        ++counts[op->getName().getStringRef().str()];
    });
  };
  for (uint64_t seed = firstSeed; seed - firstSeed < count; ++seed)
    if (auto subject = llvm::expectedToOptional(generate(context, {seed}))) {
      observe(subject->marked->module());
      observe(subject->program->module());
    }
  for (const auto &[name, uses] : counts)
    print("{} {}\n", name, uses);
}

} // namespace

int main(int argc, char **argv) {
  cl::HideUnrelatedOptions(category);
  if (!cl::ParseCommandLineOptions(
          argc, argv, "Compares random programs with the reference.\n",
          &llvm::errs()))
    return 2;
  if (listsOps) {
    listOps();
    return 0;
  }
  if (seconds > 0 && count.getNumOccurrences() == 0)
    count.setValue(UINT64_MAX);
  void *shared = mmap(nullptr, sizeof(Record) * jobs, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) {
    fmt::print(stderr, "error: cannot start {} jobs\n", jobs.getValue());
    return 1;
  }
  llvm::MutableArrayRef records(static_cast<Record *>(shared), jobs);
  auto elapsed = [start = std::chrono::steady_clock::now()] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() -
                                         start)
        .count();
  };
  auto hasTime = [&] { return seconds == 0 || elapsed() < seconds; };
  bool failed = false;
  for (auto [job, record] : llvm::enumerate(records)) {
    new (&record) Record{job};
    pid_t supervisor = forkDependent();
    if (supervisor == 0)
      _exit(!supervise(record, hasTime));
    failed |= supervisor < 0;
  }
  for (int status = 0; wait(&status) > 0;)
    failed |= status != 0;
  return failed ? 1 : summarize(records, elapsed());
}

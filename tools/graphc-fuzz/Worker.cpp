// Tries one program after another, and shrinks and writes out those that fail.
#include "lib/compiler/Errors.h"
#include "lib/io/File.h"
#include "lib/io/Npz.h"
#include "lib/io/TargetJson.h"
#include "tools/graphc-fuzz/Jobs.h"
#include "tools/graphc-fuzz/Trial.h"

#include "llvm/Support/FileSystem.h"

#include <unistd.h>

using llvm::Error;
using llvm::Expected;

namespace graphc::fuzz {
namespace {

constexpr const char *kOutcomeNames[] = {
    "passed",  "limit",     "refusal",        "mismatch",
    "overrun", "violation", "device failure", "crash"};
/// A trial that takes longer counts as a crash.
constexpr unsigned kTrialSeconds = 300;
/// A context never frees its types and attributes.
constexpr uint64_t kProgramsPerContext = 50;

Expected<std::optional<Target>> readTarget(const std::string &name) {
  if (name.empty() || name == "native")
    return std::nullopt;
  if (name == "portable")
    return Target();
  GRAPHC_EXPECT(file, io::readFile(name));
  return compiler::inFile(name, io::parseTarget(file->getBuffer(), "file"));
}

class Worker {
public:
  explicit Worker(Record &record) : record(record), options(record.options) {}

  Error run() {
    std::optional<Target> native;
    if (options.engine() == Engine::Vulkan) {
      GRAPHC_EXPECT(
          opened, compiler::toExpected(runtime::Device::open(options.device)));
      device = std::make_unique<runtime::Device>(opened);
      native = opened.info().target;
      if (record.position() == 0 && record.trials == 0)
        print("device: {} ({}){}\n", opened.info().name, opened.info().driver,
              runtime::vulkanValidationRequested() ? ", validated" : "");
    }
    GRAPHC_EXPECT(fixed, readTarget(options.target));
    std::shared_ptr<mlir::MLIRContext> context;
    while (hasWorkLeft()) {
      if (!context || record.done % kProgramsPerContext == 0)
        context = compiler::makeContext();
      record.state = Record::Preparing;
      alarm(kTrialSeconds);
      GRAPHC_CHECK(tryProgram(
          context, chooseSettings(record.seed(), options, native, fixed)));
      record.finishProgram();
    }
    return Error::success();
  }

private:
  bool hasWorkLeft() const {
    return record.position() < options.count &&
           record.failures < options.mostFailures &&
           (record.trials > 0 || options.seconds == 0 ||
            record.elapsed() < options.seconds);
  }

  Outcome judge(const Case &subject) {
    if (trial == record.trials) {
      Tally unused;
      alarm(kTrialSeconds);
      record.state = Record::Trying;
      record.add(runTrial(subject, device.get(), options.fault,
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
    double start = record.elapsed();
    Outcome outcome = judge(*subject);
    record.slowest =
        std::max(record.slowest, {record.elapsed() - start, settings.seed});
    record.limited += outcome == Outcome::Limited;
    if (outcome <= Outcome::Limited)
      return Error::success();
    Case small = shrink(*subject, [&](const Case &candidate) {
      return trial <= std::min<size_t>(options.mostShrinks, kMostTrials - 1) &&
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

  std::string stemOf(const Case &subject) const {
    return fmt::format("{}/{}", options.folder, subject.settings.seed);
  }

  Error report(const Case &subject, std::string finding) const {
    std::string stem = stemOf(subject);
    std::ranges::replace(finding, '\n', ' ');
    print("seed {}: {}\n  see {}.mlir\n", subject.settings.seed, finding, stem);
    if (std::error_code error =
            llvm::sys::fs::create_directories(options.folder))
      return makeError("cannot make {}: {}", options.folder, error.message());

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
  const Options &options;
  std::unique_ptr<runtime::Device> device;
  /// The number of the next trial of this seed.
  size_t trial = 0;
};

} // namespace

bool work(Record &record) {
  Error error = Worker(record).run();
  bool worked = !error;
  llvm::logAllUnhandledErrors(std::move(error), llvm::errs(), "error: ");
  return worked;
}

void listOps(const Options &options) {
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
  for (uint64_t i : llvm::seq(options.count))
    if (auto subject = llvm::expectedToOptional(
            generate(context, {options.firstSeed + i}))) {
      observe(subject->marked->module());
      observe(subject->program->module());
    }
  for (const auto &[name, uses] : counts)
    print("{} {}\n", name, uses);
}

} // namespace graphc::fuzz

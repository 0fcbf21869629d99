#include "tools/graphc-fuzz/Trial.h"

#include "dialects/schedule/ScheduleOps.h"
#include "lib/compiler/Errors.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Kernel.h"
#include "lib/emit/Limits.h"
#include "lib/module/BuildModule.h"
#include "lib/reference/Interpreter.h"
#include "passes/graph/Algorithms.h"
#include "tools/graphc-fuzz/GuardedRun.h"

#include "llvm/Support/xxhash.h"

#include <variant>

using namespace mlir;
using namespace graphc::graph;
using graphc::compiler::Ir;
using llvm::Expected;

namespace graphc::fuzz {
namespace {

/// Parts of the messages for the limits that docs/limits.md lists.
constexpr llvm::StringLiteral kLimits[] = {
    "a thread would loop", "the limits are 2^31 - 2^20 elements",
    "GPUs do not compute", "it computes in f64",
    "workgroups along the first axis"};

/// Depends on the op's types and not on its place, so that a choice outlasts
/// the shrinking of the program around it.
Random randomFor(Operation *op, uint64_t seed) {
  std::string text;
  llvm::raw_string_ostream(text) << op->getName() << op->getResult(0).getType();
  return Random(llvm::xxh3_64bits(text) ^ seed);
}

void chooseAlgorithm(Operation *op, Random random) {
  SmallVector<Algorithm> usable;
  for (size_t number : llvm::seq(std::size(kAlgorithmNames)))
    if (canUse(op, Algorithm(number)))
      usable.push_back(Algorithm(number));
  if (!usable.empty())
    setAlgorithm(op, random.from(usable));
}

void chooseConfig(FusionOp fusion, const Settings &settings) {
  if (failed(emit::checkLimits(fusion, settings.target)))
    return;
  Operation *anchor = emit::anchorOf(fusion);
  emit::Config config = randomFor(anchor ? anchor : fusion, settings.seed)
                            .from(emit::findEmitter(fusion.getEmitter())
                                      ->candidates(fusion, settings.target));
  Builder builder(fusion);
  NamedAttrList entries;
  for (const auto &[key, value] : config)
    entries.append(key, builder.getI64IntegerAttr(value));
  fusion.setConfigAttr(entries.getDictionary(fusion.getContext()));
}

PipelineOptions optionsOf(const Settings &settings) {
  PipelineOptions options{settings.f16, settings.fuse, settings.channelsLast};
  if (settings.randomChoices)
    options.tune = [&](ModuleOp module) {
      ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
      module.walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (auto fusion = dyn_cast<FusionOp>(op)) {
          if (!settings.firstTarget)
            chooseConfig(fusion, settings);
          return WalkResult::skip();
        }
        if (isa<MatmulOp, ConvOp, ConvTransposeOp>(op))
          chooseAlgorithm(op, randomFor(op, settings.seed));
        return WalkResult::advance();
      });
      return llvm::Error::success();
    };
  return options;
}

/// A temporary's place in the arena.
struct Slot {
  int64_t offset, capacity;
  Dim bytes;
};

struct Compiled {
  runtime::ModuleRef module;
  std::vector<Slot> slots;
  /// Holds the weights.
  std::shared_ptr<Ir> scheduled;
};

std::vector<Slot> placeTemporaries(ModuleOp module, bool spreads) {
  std::vector<Slot> slots;
  auto program = *module.getOps<schedule::ProgramOp>().begin();
  int64_t end = 0;
  for (auto temporary : program.getOps<schedule::TemporaryOp>()) {
    int64_t capacity = *schedule::capacityOf(temporary.getResult());
    if (spreads) {
      temporary.setOffset(end);
      program.setArena(end += capacity + int64_t(kGuardBytes));
    }
    slots.push_back({int64_t(*temporary.getOffset()), capacity,
                     schedule::bytesOf(temporary.getResult())});
  }
  return slots;
}

/// What a device gets that cannot run the first plan of a module.
Expected<Compiled> compileSecondPlan(const Case &subject) {
  const Settings &settings = subject.settings;
  GRAPHC_EXPECT(
      both, subject.program->compile({*settings.firstTarget, settings.target},
                                     optionsOf(settings)));
  runtime::ModuleContents contents = both->contents();
  contents.plans.erase(contents.plans.begin());
  auto arena = int64_t(contents.plans.front().arenaBytes);
  GRAPHC_EXPECT(second, compiler::toExpected(runtime::Module::create(
                            std::move(contents), both)));
  return Compiled{second, {{0, arena, arena}}};
}

/// Takes the program as far as `phase`, and plants the fault on the way.
Expected<Ir> lower(const Case &subject, Phase phase, Fault fault) {
  GRAPHC_EXPECT(optimized, optimize(subject));
  plant(fault, Phase::Optimized, optimized.module());
  if (phase == Phase::Optimized)
    return std::move(optimized);
  GRAPHC_EXPECT(kernels,
                optimized.lower(Phase::Kernel, subject.settings.target, {}));
  plant(fault, Phase::Kernel, kernels.module());
  return kernels.lower(phase, subject.settings.target, {});
}

Expected<Compiled> compile(const Case &subject, Fault fault) {
  const Settings &settings = subject.settings;
  if (settings.firstTarget)
    return compileSecondPlan(subject);
  GRAPHC_EXPECT(scheduled, lower(subject, Phase::Schedule, fault));
  ModuleOp module = scheduled.module();
  std::vector<Slot> slots = placeTemporaries(module, settings.spreadsArena);
  plant(fault, Phase::Schedule, module);
  FailureOr<runtime::ModuleRef> built;
  GRAPHC_CHECK(compiler::captureDiagnostics(
      *module.getContext(), scheduled.file(),
      [&]() -> LogicalResult { return built = buildModule(module); }));
  return Compiled{*built, slots, std::make_shared<Ir>(std::move(scheduled))};
}

Verdict refusal(llvm::Error error) {
  std::string message = llvm::toString(std::move(error));
  bool isLimit = llvm::any_of(kLimits, [&](StringRef part) {
    return StringRef(message).contains(part);
  });
  return {isLimit ? Outcome::Limited : Outcome::Refused, message};
}

Verdict refusal(const runtime::Status &status) {
  return {status.code() == runtime::Code::DeviceFailure ? Outcome::DeviceFailure
                                                        : Outcome::Refused,
          status.message()};
}

/// Gives the outputs for one run's inputs, or the verdict that it could not.
using Results = std::variant<Tensors, Verdict>;
using Runner =
    function_ref<Results(size_t run, const Tensors &, ArrayRef<Bounded>)>;

Verdict compareRuns(const Case &subject, Runner runner, Tally &tally) {
  for (auto [run, inputs] : llvm::enumerate(subject.runs)) {
    auto wanted =
        predict(subject.program->main(), inputs, subject.settings.f16);
    if (!wanted) {
      llvm::consumeError(wanted.takeError());
      ++tally.skippedRuns;
      continue;
    }
    ++tally.runs;
    Results results = runner(run, inputs, *wanted);
    if (const auto *verdict = std::get_if<Verdict>(&results))
      return *verdict;
    for (auto [output, got] : llvm::enumerate(std::get<Tensors>(results)))
      if (auto mismatch = findMismatch(got, (*wanted)[output], tally))
        return {Outcome::Mismatch, fmt::format("y{}: {}", output, *mismatch)};
  }
  return {};
}

Verdict interpret(const Case &subject, Fault fault, Tally &tally) {
  bool simulates = subject.settings.engine == Engine::Simulator;
  Expected<Ir> lowered =
      lower(subject, simulates ? Phase::Kernel : Phase::Optimized, fault);
  if (!lowered)
    return refusal(lowered.takeError());
  tally.kernels += llvm::range_size(lowered->module().getOps<kernel::FuncOp>());
  auto runner = [&](size_t, const Tensors &inputs, auto) -> Results {
    Expected<Tensors> outputs = simulates
                                    ? simulate(lowered->main(), inputs)
                                    : reference::run(lowered->main(), inputs);
    if (!outputs)
      return Verdict{simulates ? Outcome::Violation : Outcome::Refused,
                     llvm::toString(outputs.takeError())};
    return *outputs;
  };
  return compareRuns(subject, runner, tally);
}

/// A slot whose size the program computes counts in full.
std::vector<ByteRange> usedBytes(ArrayRef<Slot> slots, func::FuncOp main,
                                 const Tensors &inputs) {
  SymbolValues symbols = llvm::cantFail(reference::bindSymbols(main, inputs));
  std::vector<ByteRange> ranges;
  for (const auto &[offset, capacity, bytes] : slots)
    ranges.push_back({uint64_t(offset),
                      uint64_t(bytes.evaluate(symbols).value_or(capacity))});
  return ranges;
}

} // namespace

Expected<Ir> optimize(const Case &subject) {
  return subject.program->lower(Phase::Optimized, subject.settings.target,
                                optionsOf(subject.settings));
}

Verdict runTrial(const Case &subject, const runtime::Device *device,
                 Fault fault, Tally &tally) {
  if (!device)
    return interpret(subject, fault, tally);
  Expected<Compiled> compiled = compile(subject, fault);
  if (!compiled)
    return refusal(compiled.takeError());
  auto program = runtime::Program::create(*device, compiled->module,
                                          {.cachesPipelines = false});
  if (!program.ok())
    return refusal(program.status());
  tally.kernels += program->plan().kernels.size();

  func::FuncOp main = subject.program->main();
  Random random(subject.settings.seed);
  auto runner = [&](size_t run, const Tensors &inputs,
                    ArrayRef<Bounded> wanted) -> Results {
    std::vector<runtime::TensorView> views;
    for (const HostTensor &input : inputs)
      views.push_back({{input.dtype(), input.shape().vec()}, input.data()});
    // One run takes the way that users' runs take.
    if (run == 1) {
      auto results = program->run(views);
      if (!results.ok())
        return refusal(results.status());
      Tensors outputs;
      llvm::transform(*results, std::back_inserter(outputs), copyOf);
      return outputs;
    }
    std::vector<runtime::TensorType> types;
    for (auto [type, output] : llvm::zip_equal(main.getResultTypes(), wanted))
      types.push_back({dtypeOf(type), output.value.shape().vec()});
    auto results = runGuarded(*device, *program, views, types,
                              usedBytes(compiled->slots, main, inputs), random);
    if (!results.ok())
      return refusal(results.status());
    if (!results->damage.empty())
      return Verdict{Outcome::Overrun, results->damage};
    return results->outputs;
  };
  return compareRuns(subject, runner, tally);
}

} // namespace graphc::fuzz

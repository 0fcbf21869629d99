#include "lib/jit/Program.h"

#include "lib/compiler/Picture.h"
#include "lib/jit/BuildId.h"
#include "lib/jit/DeviceState.h"
#include "lib/jit/Overwrites.h"
#include "lib/jit/Validation.h"
#include "lib/tune/Tuner.h"
#include "runtime/Cache.h"
#include "runtime/Checksum.h"

#include <sys/stat.h>

namespace graphc::trace {
namespace {

/// Changes whenever the file or folder does; empty if there is none.
std::string versionOf(const char *path) {
  struct stat file{};
  if (stat(path, &file) != 0)
    return "";
  return fmt::format("{} {} {}", file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

/// That of the stored tuning results.
std::string tuningVersion() {
  std::string folder = runtime::cacheFolder();
  return folder.empty()
             ? ""
             : versionOf((folder + "/" + tune::kTuningFolder).c_str());
}

const std::string kCompilerVersion = buildId();

/// A program whose kernels are all tuned is final. Any other lasts only until
/// the stored tuning results change.
std::optional<std::string> cacheName(const Recipe &recipe,
                                     const runtime::DeviceInfo &device,
                                     bool isTuned) {
  if (!recipe.key || recipe.validates || kCompilerVersion.empty())
    return std::nullopt;
  std::string all =
      fmt::format("{} {} {} {} {} {} {}", device.name,
                  isTuned ? "tuned for " + device.driver : tuningVersion(),
                  kCompilerVersion, recipe.key->first, recipe.key->second,
                  recipe.options.f16, recipe.options.fuse);
  forEachTargetField(device.target, [&](const char *, auto value) {
    all += fmt::format(" {}", value);
  });
  auto [low, high] = digestOf(std::as_bytes(std::span(all)));
  return fmt::format("{}/{:016x}{:016x}.bin", runtime::kProgramCacheFolder, low,
                     high);
}

// A stored program is a module, its overwrites, and their number.

std::vector<std::byte> encode(const runtime::Module &module,
                              const std::vector<Overwrite> &overwrites) {
  std::vector<std::byte> file;
  auto append = [&](runtime::Bytes bytes) { llvm::append_range(file, bytes); };
  module.write(append);
  append(std::as_bytes(std::span(overwrites)));
  append(runtime::bytesOf(uint64_t{overwrites.size()}));
  return file;
}

/// Null if `file` is not what `encode` wrote.
ProgramRef decode(DeviceState &device, std::vector<std::byte> file,
                  runtime::WeightIndex *weights,
                  std::vector<std::string> checks = {}) {
  auto owner = std::make_shared<std::vector<std::byte>>(std::move(file));
  runtime::Bytes rest = *owner;
  auto takeLast = [&](auto &value) {
    if (rest.size() < sizeof value)
      return false;
    std::memcpy(&value, rest.last(sizeof value).data(), sizeof value);
    rest = rest.first(rest.size() - sizeof value);
    return true;
  };
  uint64_t count = 0;
  if (!takeLast(count) || count > rest.size() / sizeof(Overwrite))
    return nullptr;
  std::vector<Overwrite> overwrites(count);
  llvm::for_each(llvm::reverse(overwrites), takeLast);
  auto module = runtime::Module::fromBytes(rest, owner);
  return module.ok() ? loadProgram(device, *module, std::move(overwrites),
                                   std::move(checks), weights)
                     : nullptr;
}

/// Lowers `source` with the stored choices and, with a `budget`, tunes the
/// rest. Tells whether tuning left nothing out.
std::pair<compiler::Ir, bool> fuseAndTune(DeviceState &device,
                                          const compiler::Ir &source,
                                          PipelineOptions options,
                                          TuningBudget *budget) {
  tune::Tuner tuner(device.stream().device(), {budget ? budget->load() : 0});
  bool isComplete = budget;
  if (budget || !tuningVersion().empty())
    options.tune = [&](mlir::ModuleOp module) -> llvm::Error {
      llvm::Expected<tune::Summary> summary = tuner.tune(module);
      if (!summary)
        return summary.takeError();
      if (budget && summary->tuned > 0)
        *budget -= summary->seconds;
      isComplete &= summary->skipped == 0;
      return llvm::Error::success();
    };
  compiler::Ir fused =
      unwrap(source.lower(Phase::Optimized, device.target(), options));
  return {std::move(fused), isComplete};
}

} // namespace

Digest digestOf(runtime::Bytes bytes) { return runtime::wideChecksum(bytes); }

ProgramRef loadProgram(DeviceState &device, runtime::ModuleRef module,
                       std::vector<Overwrite> overwrites,
                       std::vector<std::string> checks,
                       runtime::WeightIndex *weights) {
  runtime::LoadedModuleRef loaded =
      unwrap(device.stream().load(module, weights));
  if (weights)
    module = module->withoutWeights();
  const runtime::Plan *plan = unwrap(module->choosePlan(device.target()));
  return std::make_shared<Program>(Program{std::move(module), plan, loaded,
                                           std::move(overwrites),
                                           std::move(checks)});
}

ProgramRef buildProgram(DeviceState &device, const Recipe &recipe) {
  const runtime::DeviceInfo &info = device.stream().device().info();
  TuningBudget *budget = recipe.validates ? nullptr
                         : recipe.budget  ? recipe.budget
                                          : processBudget();
  for (bool isTuned : {true, false}) {
    std::optional<std::string> name = cacheName(recipe, info, isTuned);
    if (!name || (!isTuned && budget && *budget > 0))
      break;
    if (auto file = runtime::readCacheFile(*name))
      if (ProgramRef program = decode(device, std::move(*file), recipe.weights))
        return program;
  }

  runtime::ModuleRef module;
  std::vector<Overwrite> overwrites;
  std::vector<std::string> checks;
  std::optional<std::string> name;
  runInterruptibly([&] {
    compiler::Ir source = recipe.source();
    if (recipe.validates)
      checks = addChecks(source);
    auto [fused, isTuned] = fuseAndTune(device, source, recipe.options, budget);
    name = cacheName(recipe, info, isTuned);
    std::vector<Overwrite> allowed = allowUpdates(fused, info.target);
    module = unwrap(fused.compile(info.target, recipe.options));
    overwrites =
        findOverwrites(fused, module->contents().plans.front(), allowed);
  });
  device.countCompile();
  if (recipe.confirm)
    recipe.confirm();
  if (module->weightBytes(module->contents().plans.front()) >
      kMaxStoredWeightBytes)
    return loadProgram(device, module, overwrites, checks, recipe.weights);

  // Going through bytes also frees the MLIR context, which `module` holds.
  std::vector<std::byte> file = encode(*module, overwrites);
  if (name)
    runtime::writeCacheFile(*name, file);
  ProgramRef program =
      decode(device, std::move(file), recipe.weights, std::move(checks));
  if (!program)
    fail("a compiled module cannot be read back, which is a bug in graphc");
  return program;
}

StoredList launch(Execution &execution, const Binding &binding,
                  StoredList inputs,
                  llvm::ArrayRef<runtime::TensorType> outputs) {
  const Program &program = *binding.program;
  runtime::Stream &stream = execution.device.stream();
  llvm::SmallVector<runtime::Operand, 8> in, out(outputs.size());
  for (auto [output, input] : program.overwrites)
    if (output < out.size() && !out[output].block &&
        std::exchange(inputs[input].isExpendable, false))
      out[output].block = inputs[input].operand.block;
  execution.device.countReuses(
      llvm::count_if(out, [](const runtime::Operand &operand) {
        return bool(operand.block);
      }));
  for (auto [operand, type] : llvm::zip(out, outputs))
    if (!operand.block)
      operand.block = unwrap(stream.allocate(type.byteCount().value()));
  if (!program.checks.empty()) {
    out.push_back({unwrap(stream.allocate(program.checks.size()))});
    execution.checks.emplace_back(binding.program, out.back().block);
  }
  for (Stored &input : inputs)
    in.push_back(std::move(input.operand));
  check(stream.run(*program.loaded, binding.symbols, in, out));

  StoredList results;
  for (runtime::Operand &operand :
       llvm::MutableArrayRef(out).take_front(outputs.size()))
    results.push_back({std::move(operand), /*isExpendable=*/true});
  return results;
}

std::string printAt(Stage stage, const compiler::Ir &source,
                    DeviceState &device, const PipelineOptions &options) {
  static_assert(Phase(Stage::Schedule) == Phase::Schedule);
  if (stage == Stage::Graph)
    return source.print();
  compiler::Ir fused = fuseAndTune(device, source, options, nullptr).first;
  if (stage == Stage::Dot)
    return compiler::drawFusions(fused);

  allowUpdates(fused, device.target());
  return unwrap(fused.lower(Phase(stage), device.target(), options)).print();
}

} // namespace graphc::trace

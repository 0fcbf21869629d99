#include "lib/jit/Program.h"

#include "lib/jit/DeviceState.h"
#include "lib/jit/Overwrites.h"
#include "lib/jit/Validation.h"
#include "runtime/Cache.h"
#include "runtime/Checksum.h"

#include "llvm/Support/xxhash.h"

#include <dlfcn.h>
#include <sys/stat.h>

namespace graphc::trace {
namespace {

/// A larger module would push much else out of the disk cache, and keeps its
/// weights where the compiler had them.
constexpr uint64_t kMaxStoredWeightBytes = uint64_t{128} << 20;

/// Changes whenever the file that holds this code does; empty if unknown.
std::string findCompilerVersion() {
  Dl_info library{};
  struct stat file{};
  if (!dladdr(&kMaxStoredWeightBytes, &library) ||
      stat(library.dli_fname, &file) != 0)
    return "";
  return fmt::format("{} {} {}", file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

/// Found at load time, before the file can be replaced or the folder changed.
const std::string kCompilerVersion = findCompilerVersion();

std::optional<std::string> cacheName(const Recipe &recipe,
                                     const Target &target) {
  if (!recipe.key || recipe.validates || kCompilerVersion.empty())
    return std::nullopt;
  std::string all =
      fmt::format("{} {} {} {} {}", kCompilerVersion, recipe.key->first,
                  recipe.key->second, recipe.options.f16, recipe.options.fuse);
  forEachTargetField(target, [&](const char *, auto value) {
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
                                   std::move(checks))
                     : nullptr;
}

} // namespace

Digest digestOf(runtime::Bytes bytes) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      {reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size()});
  return {hash.low64, hash.high64};
}

ProgramRef loadProgram(DeviceState &device, runtime::ModuleRef module,
                       std::vector<Overwrite> overwrites,
                       std::vector<std::string> checks) {
  const runtime::Plan *plan = unwrap(module->choosePlan(device.target()));
  runtime::LoadedModuleRef loaded = unwrap(device.stream().load(module));
  return std::make_shared<Program>(Program{std::move(module), plan, loaded,
                                           std::move(overwrites),
                                           std::move(checks)});
}

ProgramRef buildProgram(DeviceState &device, const Recipe &recipe) {
  const Target &target = device.target();
  std::optional<std::string> name = cacheName(recipe, target);
  if (auto file = name ? runtime::readCacheFile(*name) : std::nullopt)
    if (ProgramRef program = decode(device, std::move(*file)))
      return program;

  compiler::Ir source = recipe.source();
  std::vector<std::string> checks;
  if (recipe.validates)
    checks = addChecks(source);
  compiler::Ir fused =
      unwrap(source.lower(Phase::Optimized, target, recipe.options));
  runtime::ModuleRef module = unwrap(fused.compile(target, recipe.options));
  device.countCompile();
  const runtime::Plan &plan = module->contents().plans.front();
  std::vector<Overwrite> overwrites = findOverwrites(fused, plan, target);
  if (module->weightBytes(plan) > kMaxStoredWeightBytes)
    return loadProgram(device, module, overwrites, checks);

  // Going through bytes also frees the MLIR context, which `module` holds.
  std::vector<std::byte> file = encode(*module, overwrites);
  if (name)
    runtime::writeCacheFile(*name, file);
  ProgramRef program = decode(device, std::move(file), std::move(checks));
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
                    const Target &target, const PipelineOptions &options) {
  static_assert(Phase(Stage::Schedule) == Phase::Schedule);
  return unwrap(source.lower(Phase(stage), target, options)).print();
}

} // namespace graphc::trace

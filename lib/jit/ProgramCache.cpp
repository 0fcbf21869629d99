#include "lib/jit/ProgramCache.h"

#include "lib/jit/DeviceState.h"
#include "lib/jit/Lowering.h"

namespace graphc::trace {
namespace {

constexpr size_t kMaxVariants = 24;
constexpr size_t kMaxSamples = 16;

template <typename T>
void pushBounded(std::vector<T> &list, T item, size_t bound) {
  if (list.size() == bound)
    list.erase(list.begin());
  list.push_back(std::move(item));
}

} // namespace

std::optional<Binding> ProgramCache::Variant::bind(const Tape &tape) const {
  const runtime::ModuleContents &module = program->module->contents();
  auto symbols = widening.bind(module, *program->plan, tape.extents);
  if (!symbols)
    return std::nullopt;
  // Memory is allocated by the trace's shapes, and written by the module's.
  for (auto [type, port] : llvm::zip(tape.outputs, module.outputs))
    if (type.dtype != port.dtype ||
        !std::ranges::equal(port.extents, type.shape, {}, [&](const auto &e) {
          return e.evaluate(*symbols).value_or(-1);
        }))
      return std::nullopt;
  return Binding{program, std::move(*symbols)};
}

ProgramCache::Variant ProgramCache::compile(DeviceState &device,
                                            const Tape &tape,
                                            llvm::ArrayRef<Sample> samples,
                                            bool validates) {
  std::vector<int64_t> key{std::ssize(tape.structure)};
  llvm::append_range(key, tape.structure);
  for (const Sample &sample : samples)
    llvm::append_range(key, sample);
  Widening widening(samples);
  ProgramRef program =
      buildProgram(device, {digestOf(std::as_bytes(std::span(key))),
                            [&] { return lower(tape, widening); },
                            {},
                            validates});
  return {std::move(widening), std::move(program)};
}

/// Some extents cannot be symbols, such as a filter's, and the upper end of a
/// range may pass a limit that the trace itself keeps.
std::optional<ProgramCache::Variant>
ProgramCache::widen(DeviceState &device, const Tape &tape,
                    llvm::ArrayRef<Sample> samples) {
  return tryWidened([&]() -> std::optional<Variant> {
    Variant variant = compile(device, tape, samples, /*validates=*/false);
    uint64_t memory = device.stream().device().info().memoryBytes;
    if (variant.bind(tape) && variant.program->plan->arenaBytes <= memory / 2)
      return variant;
    return std::nullopt;
  });
}

Binding ProgramCache::find(DeviceState &device, const Tape &tape,
                           bool validates) {
  auto &[variants, samples] = families[{
      digestOf(std::as_bytes(std::span(tape.structure))), modeFor(validates)}];
  for (const Variant &variant : variants)
    if (std::optional<Binding> binding = variant.bind(tape))
      return std::move(*binding);

  if (samples.empty() || samples.back() != tape.extents)
    pushBounded(samples, tape.extents, kMaxSamples);
  // Validation quotes shapes, which must be the user's own.
  std::optional<Variant> variant;
  if (samples.size() > 1 && !validates)
    variant = widen(device, tape, samples);
  if (!variant && samples.size() > 2 && !validates)
    variant = widen(device, tape, llvm::ArrayRef(samples).take_back(2));
  if (!variant)
    variant = compile(device, tape, tape.extents, validates);
  std::optional<Binding> binding = variant->bind(tape);
  if (!binding)
    fail("a program's results differ from those traced, which is a bug in "
         "graphc");
  pushBounded(variants, std::move(*variant), kMaxVariants);
  return std::move(*binding);
}

} // namespace graphc::trace

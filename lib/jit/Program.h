// A compiled module that is loaded on a device, and how it gets there.
#pragma once

#include "lib/compiler/Ir.h"
#include "lib/jit/Compiling.h"
#include "lib/jit/Routine.h"

namespace graphc::trace {

/// An output that may be written over an input.
struct Overwrite {
  uint32_t output, input;
};

struct Program {
  runtime::ModuleRef module;
  const runtime::Plan *plan;
  runtime::LoadedModuleRef loaded;
  /// The better choices for an output come first.
  std::vector<Overwrite> overwrites;
  /// With validation, what each element of one more output is about.
  std::vector<std::string> checks;
};
using ProgramRef = std::shared_ptr<const Program>;

/// A program, and the values of its symbols for one call.
struct Binding {
  ProgramRef program;
  runtime::SymbolBindings symbols;
};

/// A 128-bit hash.
using Digest = std::pair<uint64_t, uint64_t>;
Digest digestOf(runtime::Bytes bytes);

struct Recipe {
  /// Tells the source from all others. Without it, the disk is not used.
  std::optional<Digest> key;
  llvm::function_ref<compiler::Ir()> source;
  PipelineOptions options;
  bool validates = false;
  /// Tunes within this budget rather than as `setTuning` says.
  TuningBudget *budget = nullptr;
  /// The weights that it shares with other programs.
  runtime::WeightIndex *weights = nullptr;
  /// Throws if what was compiled may not be what `key` stands for.
  llvm::function_ref<void()> confirm = nullptr;
};

/// A larger module would push much else out of the disk cache, and keeps its
/// weights where the compiler had them.
inline constexpr uint64_t kMaxStoredWeightBytes = uint64_t{128} << 20;

/// What `compile` gives, or nothing if it fails. Not every extent can be a
/// symbol; if the fault is another, compiling for fixed extents will say so.
template <typename Compile>
auto tryWidened(Compile compile) -> decltype(compile()) {
  try {
    return compile();
  } catch (const Interrupted &) {
    throw;
  } catch (const Error &) {
    return {};
  }
}

/// Takes the program from the disk cache, or else compiles it.
ProgramRef buildProgram(DeviceState &device, const Recipe &recipe);
ProgramRef loadProgram(DeviceState &device, runtime::ModuleRef module,
                       std::vector<Overwrite> overwrites = {},
                       std::vector<std::string> checks = {},
                       runtime::WeightIndex *weights = nullptr);

/// Adds a run to the device's open batch. `outputs` does not list the checks.
StoredList launch(Execution &execution, const Binding &binding,
                  StoredList inputs,
                  llvm::ArrayRef<runtime::TensorType> outputs);

/// With the stored tuning results.
std::string printAt(Stage stage, const compiler::Ir &source,
                    DeviceState &device, const PipelineOptions &options);

} // namespace graphc::trace

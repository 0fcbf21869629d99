// The programs that one device has made of one model.
#pragma once

#include "lib/jit/Lru.h"
#include "lib/jit/ModelFile.h"
#include "runtime/WeightIndex.h"

namespace graphc::trace {

/// A program that serves some feeds, and the types of its outputs for them.
struct ModelMatch {
  Feeds feeds;
  Binding binding;
  std::vector<runtime::TensorType> outputs;
};
using ModelMatchRef = std::shared_ptr<const ModelMatch>;

/// The device's lock guards it.
class ModelPrograms {
public:
  /// `budget` is that of the model's own tuning, if it has any.
  ModelPrograms(std::shared_ptr<const ModelFile> file,
                std::shared_ptr<TuningBudget> budget)
      : file(std::move(file)), budget(std::move(budget)) {}

  /// Compiles if it must. It may throw `ValueNeeded`.
  ModelMatchRef find(DeviceState &device, Feeds feeds, bool validates);

  const std::shared_ptr<const ModelFile> file;

private:
  struct Variant {
    std::vector<uint64_t> kind;
    Mode mode;
    ProgramRef program;
  };

  ProgramRef programFor(DeviceState &device, const Feeds &feeds, Mode mode);
  ProgramRef build(DeviceState &device, const Feeds &feeds, bool validates);
  /// Ranges for the extents that have varied, or that the options name.
  compiler::ImportOptions
  widen(const Feeds &feeds, llvm::ArrayRef<runtime::TensorType> varied) const;
  ProgramRef compile(DeviceState &device, const Feeds &feeds,
                     const compiler::ImportOptions &extents, bool validates);

  static constexpr size_t kMaxVariants = 32, kMaxMatches = 64;
  std::shared_ptr<TuningBudget> budget;
  /// The oldest comes first.
  std::vector<Variant> variants;
  Lru<Digest, ModelMatchRef> matches{kMaxMatches};
  runtime::WeightIndex weights;
  /// The first call's inputs, with -1 for each extent that has varied since.
  std::vector<runtime::TensorType> seen;
  /// Whether an extent of 1 stays out of ranges. It may broadcast, and a guard
  /// that says otherwise in the middle of a run is too late to compile again.
  bool keepsOnes = false;
};

} // namespace graphc::trace

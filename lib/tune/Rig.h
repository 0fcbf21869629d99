// Kernels that compute the same thing, on a device, with scratch tensors.
#pragma once

#include "lib/support/Dim.h"
#include "lib/support/HostTensor.h"
#include "runtime/Program.h"

namespace graphc::tune {

/// All the kernels share one set of inputs and outputs, so memory does not grow
/// with their number. They are known by their rank among the candidates.
class Rig {
public:
  /// About what the cache of a large GPU keeps from one run to the next.
  static constexpr int64_t kCacheBytes = 32 << 20;

  /// Has the driver compile `candidates`: modules of one dispatch, with the
  /// same ports. Those that are null, or that the device refuses, are left out,
  /// except for the first, whose refusal is a failure. Runs take turns with
  /// so many copies of `coldInput`, whose shape is static, that each has left
  /// the cache when it is read.
  static runtime::Result<Rig>
  create(const runtime::Device &device,
         llvm::ArrayRef<runtime::ModuleRef> candidates,
         std::optional<size_t> coldInput = {});

  /// The same for modules with any number of dispatches and their own weights.
  static runtime::Result<Rig>
  createApart(const runtime::Device &device,
              llvm::ArrayRef<runtime::ModuleRef> candidates);

  /// Those that were not left out. The first is 0.
  const std::vector<size_t> &ranks() const { return present; }

  const runtime::ModuleContents &contents() const {
    return programs.front().module().contents();
  }

  /// Makes the tensors, from a fixed seed. Floats lie in `low`..`high`.
  runtime::Status fill(const SymbolValues &extents, float low, float high);

  /// Runs the kernels of `order` in turn, and gives their microseconds.
  runtime::Result<std::vector<double>> time(llvm::ArrayRef<size_t> order);
  /// Has each timed run follow one of the same kernel, which loads its code.
  /// That takes an H200 up to 5 µs, which a model's later layers do not pay.
  void keepCodeLoaded() { runsPerSample = 2; }

  /// What one kernel leaves in outputs whose every byte was `poison`.
  runtime::Result<std::vector<HostTensor>> resultsOf(size_t rank,
                                                     uint8_t poison);

private:
  Rig(runtime::Device device, std::vector<runtime::Program> programs,
      std::vector<size_t> present, bool isApart)
      : device(std::move(device)), programs(std::move(programs)),
        isApart(isApart), present(std::move(present)) {}

  size_t placeOf(size_t rank) const;
  /// The dispatch that runs a kernel on the copy whose turn it is.
  size_t nextDispatch(size_t rank);
  runtime::Result<double> timeApart(size_t rank);

  runtime::Device device;
  /// One with a dispatch for each candidate and copy, or else one for each.
  std::vector<runtime::Program> programs;
  bool isApart;
  std::vector<size_t> present;
  std::vector<runtime::DeviceTensor> inputs, outputs;
  std::optional<size_t> coldInput;
  /// Those beyond the first are the last inputs.
  size_t copies = 1, turn = 0;
  size_t runsPerSample = 1;
  /// The longest time that a kernel has taken.
  double slowestMilliseconds = 0;
};

} // namespace graphc::tune

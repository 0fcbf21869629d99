// The autotuner: chooses each fusion's config by timing the candidates.
#pragma once

#include "lib/tune/Store.h"
#include "runtime/Device.h"

#include <limits>

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace graphc::tune {

struct TunerOptions {
  /// No more tuning starts after this many seconds of it, over all calls. With
  /// 0, only stored results are used.
  double budgetSeconds = std::numeric_limits<double>::infinity();
  /// Told how many candidates are compiled, from any thread.
  std::function<void(size_t done, size_t total)> progress;

  /// For tests: these change a candidate once it is compiled, and replace each
  /// time that is measured. Rank 0 is the default.
  std::function<void(size_t rank, runtime::Plan &plan)> editPlan;
  std::function<double(size_t rank, double microseconds)> editTime;
};

/// Counts distinct fusions that have a choice of configs.
struct Summary {
  size_t known = 0, tuned = 0;
  /// Of the tuned, those that left their default.
  size_t improved = 0;
  /// Left untuned, for lack of time or of extents that the guards allow.
  size_t skipped = 0;
  /// Candidates that would have won, but for a wrong result.
  size_t rejected = 0;
  double seconds = 0;
  /// Why a result could not be stored, if one could not.
  std::error_code unsaved;
};

/// One thread at a time may use it.
class Tuner {
public:
  /// Opens the device only when there is something to time.
  explicit Tuner(runtime::DeviceInfo info, TunerOptions options = {})
      : options(std::move(options)), info(std::move(info)) {}
  explicit Tuner(const runtime::Device &device, TunerOptions options = {})
      : options(std::move(options)), info(device.info()), device(device) {}

  /// Sets the `config` of each fusion that has none, and the `algorithm` of
  /// contractions that are not yet fused, from stored results or else from new
  /// ones.
  llvm::Expected<Summary> tune(mlir::ModuleOp module);

  /// The same as a value for `PipelineOptions::tune`, which refers to this.
  std::function<llvm::Error(mlir::ModuleOp)> hook();

  TunerOptions options;

private:
  class Job;

  runtime::DeviceInfo info;
  std::optional<runtime::Device> device;
  /// By key. They last even if the cache cannot be written.
  std::map<std::string, Settings> winners;
  double spentSeconds = 0;
};

} // namespace graphc::tune

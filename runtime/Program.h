// A module that is ready to run on one device.
#pragma once

#include "runtime/Device.h"
#include "runtime/Module.h"

namespace graphc::runtime {

namespace vulkan {
class Executable;
} // namespace vulkan

struct ProgramOptions {
  /// Told how many pipelines are ready. Calls come from any thread, but never
  /// two at once.
  std::function<void(size_t done, size_t total)> progress;
  /// How many recordings into a host's command buffers may be pending at once.
  /// With 0, the program has no arena or tables, which a `Stream` lends it.
  uint32_t framesInFlight = 1;
  /// Whether pipelines are kept on disk, which is wasted on a scratch program.
  bool cachesPipelines = true;
};

/// When a dispatch ran, in milliseconds from the start of its run.
struct DispatchTime {
  double start = 0;
  double duration = 0;
};

/// One thread at a time may use a program. Tensors are in the module's order.
/// Each run is one submit and one wait, and one more for each `Read` step that
/// it takes. It replays a recording when it has seen the same extents before.
class Program {
public:
  /// Chooses a plan, creates its pipelines and uploads its weights.
  static Result<Program> create(const Device &device, ModuleRef module,
                                const ProgramOptions &options = {});
  Program(Program &&) noexcept;
  Program &operator=(Program &&) noexcept;
  ~Program();

  const Module &module() const;
  const Plan &plan() const;
  /// For recording into a host's command buffer.
  const vulkan::Executable &executable() const;

  /// Uploads, runs and reads back. The outputs point into the program's own
  /// memory, and last until its next run.
  Result<std::vector<TensorView>> run(std::span<const TensorView> inputs);

  /// Outputs of the types that `inputs` lead to. A program that waits runs as
  /// far as its last wait to find them.
  Result<std::vector<DeviceTensor>>
  allocateOutputs(std::span<const DeviceTensor> inputs) const;
  /// Runs on tensors that stay on the device.
  Status run(std::span<const DeviceTensor> inputs,
             std::span<const DeviceTensor> outputs);
  /// Runs the dispatches one at a time and gives the device's own timing for
  /// each of `plan().dispatches`, summed over a loop's steps. An `order` names
  /// the dispatches to run instead, and may repeat them.
  Result<std::vector<DispatchTime>>
  profile(std::span<const DeviceTensor> inputs,
          std::span<const DeviceTensor> outputs,
          std::span<const size_t> order = {});

private:
  class State;
  explicit Program(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

} // namespace graphc::runtime

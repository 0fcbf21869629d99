// Work that is queued on a device without waiting for it.
//
// Runs collect in an open batch. `submit` sends it to the device together with
// the uploads since the last submit and any number of readbacks. The device
// works in order, so the memory of a tensor may be handed out again as soon as
// the host drops it, even while earlier work on it is still queued.
#pragma once

#include "runtime/Device.h"
#include "runtime/Module.h"
#include "runtime/Shapes.h"

namespace graphc::runtime {

namespace vulkan {
class Block;
struct Batch;
struct LoadedModule;
} // namespace vulkan
struct WeightIndex;

/// A tensor's memory, which goes back to its pool with the last copy.
using BlockRef = std::shared_ptr<vulkan::Block>;
/// A module's pipelines, weights and recordings on one stream.
using LoadedModuleRef = std::shared_ptr<vulkan::LoadedModule>;

/// A tensor in a block, or else a few bytes on the host, which cost no copy
/// command.
struct Operand {
  BlockRef block;
  Bytes immediate;
};

struct Readback {
  const vulkan::Block *block;
  uint64_t bytes;
};

/// In bytes of the device's own memory.
struct MemoryUsage {
  /// Tensors and weights.
  uint64_t inUse = 0;
  /// The same, with the arena and what the pool keeps for later.
  uint64_t reserved = 0;
  /// The most that tensors, weights and the arena have taken at once.
  uint64_t peak = 0;
};

/// A submitted batch. Any thread may use it, even after its stream is gone.
class Ticket {
public:
  bool isReady() const;
  Status wait() const;
  /// The bytes of readback number `index`, after `wait`.
  const std::byte *result(size_t index) const;

private:
  friend class Stream;
  std::shared_ptr<vulkan::Batch> batch;
  BlockRef staging;
  std::vector<uint64_t> offsets;
};

/// One thread at a time may use a stream. When memory runs
/// out, it waits for the device, frees its pools and tries again.
class Stream {
public:
  explicit Stream(Device device);
  /// Waits for the work in flight.
  ~Stream();

  const Device &device() const;
  /// Fails once any call has found the device lost. Any thread may ask.
  Status checkNotLost() const;

  /// With `shared`, a weight that is in it is not uploaded again, and the
  /// result does not keep the module's own weights alive.
  Result<LoadedModuleRef> load(const ModuleRef &module,
                               WeightIndex *shared = nullptr);

  /// The contents are undefined.
  Result<BlockRef> allocate(uint64_t bytes);
  /// Copies `bytes` now, and moves them to the device with the next submit, or
  /// at once if much is waiting. No batch may be open.
  Result<BlockRef> upload(Bytes bytes);

  /// Adds a run to the open batch. The caller has checked the symbols and the
  /// tensors' sizes. An input that no kernel reads may be empty. The module
  /// must not wait.
  Status run(vulkan::LoadedModule &module, const SymbolBindings &symbols,
             std::span<const Operand> inputs, std::span<const Operand> outputs);
  /// The same for a module that waits for the device, and so submits the open
  /// batch. It allocates the outputs, and completes their types in `shapes`.
  Result<std::vector<BlockRef>> runWaiting(vulkan::LoadedModule &module,
                                           CallShapes &shapes,
                                           std::span<const Operand> inputs);
  /// Forgets the runs of the open batch.
  void abandon();
  /// One submit, or none if there is nothing to do. Readbacks that lie close
  /// together share a copy.
  Result<Ticket> submit(std::span<const Readback> readbacks = {});

  /// A ticket that is ready once all that was submitted has finished.
  Ticket lastTicket() const;
  /// Waits for that.
  Status finish();
  /// Does that, and gives unused memory back to the driver.
  Status trim();
  MemoryUsage memoryUsage();
  /// Bounds `MemoryUsage::reserved` from now on.
  void setMemoryLimit(uint64_t bytes);

private:
  class State;
  std::unique_ptr<State> state;
};

} // namespace graphc::runtime

// Logical devices, their memory and their counters.
#pragma once

#include "graphc/base.hpp"

#include <memory>
#include <string>

namespace graphc {

/// Counts only grow, so take the difference of two readings.
struct Stats {
  std::uint64_t submits = 0;
  /// Times that the host waited for a device.
  std::uint64_t waits = 0;
  std::uint64_t dispatches = 0;
  /// Copies from a device to the host.
  std::uint64_t readbacks = 0;
  /// Programs that were in neither cache.
  std::uint64_t compiles = 0;
  /// Times that the driver was asked for memory.
  std::uint64_t allocations = 0;
  /// Results that were written over a tensor which nobody else held.
  std::uint64_t reuses = 0;
};

/// In bytes of a device's own memory.
struct MemoryUsage {
  /// Tensors and the weights of models.
  std::uint64_t inUse = 0;
  /// The same, with scratch memory and what is kept for later tensors.
  std::uint64_t reserved = 0;
  /// The most that tensors, weights and scratch memory have taken at once.
  std::uint64_t peak = 0;
};

/// A handle to a logical device, with a queue and memory of its own. It opens
/// when it is first needed, and closes with its last handle and tensor.
class GRAPHC_EXPORT Device {
public:
  /// The default device: that of this thread's innermost `DeviceScope`, or else
  /// the process's own, on the best GPU, which is replaced once it is lost.
  Device();
  /// A new device, independent of all others. `selector` is an index or a part
  /// of a name from `graphc devices`, and empty for the best GPU.
  static Device create(const std::string &selector = "");

  std::string name() const;
  bool isOpen() const;
  /// Whether a call has failed because the driver lost the device. Its tensors
  /// are gone, and all further work on it throws.
  bool isLost() const;

  /// Waits for the work that has been submitted.
  void synchronize() const;
  /// These two give zeros until the device is open.
  Stats stats() const;
  MemoryUsage memoryUsage() const;
  /// Waits, and gives the memory that no tensor uses back to the driver.
  void trimMemory() const;
  /// Treats more than `bytes` of reserved memory as running out.
  void setMemoryLimit(std::uint64_t bytes) const;

  bool operator==(const Device &other) const { return state == other.state; }
  bool operator!=(const Device &other) const { return state != other.state; }

private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<void> state) : state(std::move(state)) {}
  std::shared_ptr<void> state;
};

/// Makes a device this thread's default while the scope lasts.
class GRAPHC_EXPORT DeviceScope {
public:
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;
  ~DeviceScope();

private:
  Device device;
  const Device *outer;
};

/// The sum over all devices, closed ones too.
GRAPHC_EXPORT Stats stats();
inline MemoryUsage memoryUsage() { return Device().memoryUsage(); }

} // namespace graphc

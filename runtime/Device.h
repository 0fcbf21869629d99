// Devices and the tensors on them. No Vulkan header is needed here.
#pragma once

#include "runtime/Shapes.h"

#include <memory>

namespace graphc::runtime {

namespace vulkan {
class Buffer;
class Context;
} // namespace vulkan

enum class DeviceType : uint8_t { Discrete, Integrated, Virtual, Other, Cpu };

/// Such as "discrete" or "cpu".
const char *toString(DeviceType type);

struct DeviceInfo {
  /// The position in `listDevices()`.
  uint32_t index = 0;
  std::string name;
  DeviceType type = DeviceType::Other;
  /// The driver's name and version.
  std::string driver;
  /// Such as "1.3.230".
  std::string vulkanVersion;
  /// The largest device-local heap.
  uint64_t memoryBytes = 0;
  /// Why graphc cannot use the device; empty if it can.
  std::string unusableReason;
  /// Named after the device.
  Target target;
};

/// Fails when there is no Vulkan loader, driver or device.
Result<std::vector<DeviceInfo>> listDevices();

/// The usable device that `selector` names, by its index or by a part of its
/// name or driver in any case. An empty selector gives the best GPU, or else a
/// software device.
Result<DeviceInfo> findDevice(std::string_view selector);

/// Whether GRAPHC_VULKAN_VALIDATION turns the validation layer on.
bool vulkanValidationRequested();

/// Totals since a device was opened.
struct Counters {
  uint64_t submits = 0;
  uint64_t waits = 0;
  uint64_t dispatches = 0;
  /// Transfers from the device to the host.
  uint64_t readbacks = 0;
  /// Times that a program's commands were recorded rather than replayed.
  uint64_t recordings = 0;
  /// Programs whose pipelines were found in the disk cache.
  uint64_t pipelineCacheHits = 0;
  /// Times that the driver was asked for memory.
  uint64_t allocations = 0;
};

/// The sum over every device that this process has opened.
Counters processCounters();

/// Copies share their memory, and keep the device open.
struct DeviceTensor {
  TensorType type;
  std::shared_ptr<vulkan::Buffer> buffer;
};

/// A handle to a logical device, which any thread may use. Copies share it.
class Device {
public:
  /// Opens a new logical device on what `findDevice(selector)` gives.
  static Result<Device> open(std::string_view selector = {});
  explicit Device(std::shared_ptr<vulkan::Context> context)
      : shared(std::move(context)) {}

  const DeviceInfo &info() const;
  Counters counters() const;

  /// The contents are undefined.
  Result<DeviceTensor> allocate(const TensorType &type) const;
  Result<DeviceTensor> upload(const TensorView &tensor) const;
  /// `destination` has room for the whole tensor.
  Status download(const DeviceTensor &tensor, void *destination) const;
  /// Fails unless all of `tensor` is in the memory of this logical device.
  Status checkHolds(const DeviceTensor &tensor) const;

  const std::shared_ptr<vulkan::Context> &context() const { return shared; }

private:
  std::shared_ptr<vulkan::Context> shared;
};

} // namespace graphc::runtime

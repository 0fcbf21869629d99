// A logical device with its queue: graphc's own, or a host application's.
#pragma once

#include "runtime/Fork.h"
#include "runtime/Pace.h"
#include "runtime/vulkan/PhysicalDevice.h"

#include <atomic>
#include <mutex>

namespace graphc::runtime::vulkan {

class Context;
using ContextRef = std::shared_ptr<Context>;

class Context {
public:
  /// Creates a device, which is destroyed with the context.
  static Result<ContextRef> open(PhysicalDevice physical);
  /// Uses a device that outlives the context. `physical.info.target` must hold
  /// only the features that were enabled on it.
  static Result<ContextRef> adopt(PhysicalDevice physical, VkDevice device,
                                  uint32_t queueFamily, VkQueue queue);
  Context(PhysicalDevice physical, VkDevice device, uint32_t queueFamily,
          VkQueue queue);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  /// After a failure nothing has run, or else the device is lost. So it is if a
  /// submit fails that `continues` a run, which may have overwritten its
  /// inputs.
  Status submit(std::span<const VkCommandBuffer> commands, VkFence fence,
                bool continues);
  /// Waits until `fence` is signalled. Several threads may wait for one fence.
  /// If it fails for any reason but validation, the device is lost.
  Status wait(VkFence fence);
  /// Whether the work under `fence` has finished, as all has on a lost device.
  bool isFinished(VkFence fence);

  /// A driver need report a loss only once, and may then let submits and waits
  /// succeed without doing anything. So the context remembers it.
  Status checkNotLost(std::string_view action) const;
  /// As `check`, for a call that can report a loss.
  Status checkWork(VkResult result, std::string_view action);

  void count(uint64_t Counters::*counter, uint64_t amount = 1);
  Counters counters() const;

  const PhysicalDevice physical;
  const VkDevice device;
  const uint32_t queueFamily;
  const VolkDeviceTable api;
  const Pace pace;
  /// Each has an allocation of its own.
  std::atomic<uint32_t> bufferCount = 0;
  /// The size of all buffers of `MemoryUse::Device`, and a bound on it.
  std::atomic<uint64_t> reservedBytes = 0, memoryLimit = UINT64_MAX;

private:
  void lose(VkResult cause);

  VkQueue queue;
  std::atomic<VkResult> loss = VK_SUCCESS;
  bool ownsDevice = false, isCounted = true;
  std::mutex queueMutex;
  Counters totals;
};

/// An object of a device that is destroyed with its owner, which must also
/// keep the context alive.
template <typename Handle>
class Owned {
public:
  using Destroy = void(VKAPI_PTR *)(VkDevice, Handle,
                                    const VkAllocationCallbacks *);

  Owned() = default;
  Owned(Owned &&other) noexcept { *this = std::move(other); }
  Owned &operator=(Owned &&other) noexcept {
    std::swap(device, other.device);
    std::swap(handle, other.handle);
    std::swap(destroy, other.destroy);
    return *this;
  }
  ~Owned() {
    if (handle && !isForked())
      destroy(device, handle, nullptr);
  }

  /// Calls a function of the usual `vkCreate...` form.
  template <typename Create, typename Info>
  VkResult create(const Context &context, Create create, Destroy destroyer,
                  const Info &info) {
    Handle created = VK_NULL_HANDLE;
    VkResult result = create(context.device, &info, nullptr, &created);
    if (result == VK_SUCCESS)
      *this = Owned(context.device, created, destroyer);
    return result;
  }

  Handle get() const { return handle; }

private:
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device(device), handle(handle), destroy(destroy) {}

  VkDevice device = VK_NULL_HANDLE;
  Handle handle = VK_NULL_HANDLE;
  Destroy destroy = nullptr;
};

} // namespace graphc::runtime::vulkan

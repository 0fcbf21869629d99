#include "runtime/vulkan/Context.h"

#include "runtime/vulkan/MatrixProbe.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace graphc::runtime::vulkan {

/// Blocking on a fence takes about 30 us longer than polling it on an H100,
/// which past this time is under 1% of the run.
constexpr std::chrono::milliseconds kPollingTime{5};

/// A wait that fails for lack of memory leaves the work running, so nothing may
/// be freed or reused. It is repeated this often, a millisecond apart.
constexpr int kMaxFailedWaits = 500;

static bool lacksMemory(VkResult result) {
  return result == VK_ERROR_OUT_OF_HOST_MEMORY ||
         result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static std::mutex countersMutex;
static Counters processTotals;

static Pace paceOf(const PhysicalDevice &physical) {
  Pace pace = Pace::of(physical.info);
  pace.secondsPerSubmit = std::min(
      pace.secondsPerSubmit, double(physical.maxSubmitMicroseconds) * 1e-6);
  return pace;
}

Result<ContextRef> Context::open(PhysicalDevice physical) {
  uint32_t family = physical.chooseQueueFamily().value_or(0);
  GRAPHC_TRY_VALUE(device, physical.createDevice(family));
  VolkDeviceTable api = physical.instance.loadFunctions(device);
  VkQueue queue = VK_NULL_HANDLE;
  api.vkGetDeviceQueue(device, family, 0, &queue);
  Result<ContextRef> context = adopt(physical, device, family, queue);
  if (context.ok())
    (*context)->ownsDevice = true;
  else
    api.vkDestroyDevice(device, nullptr);
  return context;
}

Result<ContextRef> Context::adopt(PhysicalDevice physical, VkDevice device,
                                  uint32_t queueFamily, VkQueue queue) {
  if (const MatrixLayout *layout = matrixLayoutOf(physical.info.target)) {
    auto trial =
        std::make_shared<Context>(physical, device, queueFamily, queue);
    trial->isCounted = false;
    GRAPHC_TRY_VALUE(holds, hasMatrixLayout(trial, *layout));
    if (!holds)
      physical.info.target.matrixLayout = 0;
  }
  return std::make_shared<Context>(std::move(physical), device, queueFamily,
                                   queue);
}

Context::Context(PhysicalDevice physicalDevice, VkDevice device,
                 uint32_t queueFamily, VkQueue queue)
    : physical(std::move(physicalDevice)), device(device),
      queueFamily(queueFamily), api(physical.instance.loadFunctions(device)),
      pace(paceOf(physical)), queue(queue) {}

Context::~Context() {
  if (ownsDevice && !isForked())
    api.vkDestroyDevice(device, nullptr);
}

Status Context::submit(std::span<const VkCommandBuffer> commands, VkFence fence,
                       bool continues) {
  GRAPHC_TRY(checkNotForked());
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                    .commandBufferCount = uint32_t(commands.size()),
                    .pCommandBuffers = commands.data()};
  GRAPHC_TRY(checkNotLost("submit work"));
  count(&Counters::submits);
  std::unique_lock lock(queueMutex);
  VkResult result = api.vkQueueSubmit(queue, 1, &info, fence);
  // The earlier submits give their memory back when they finish.
  if (continues && lacksMemory(result)) {
    result = api.vkQueueWaitIdle(queue);
    if (result == VK_SUCCESS)
      result = api.vkQueueSubmit(queue, 1, &info, fence);
  }
  lock.unlock();
  if (continues && result != VK_SUCCESS)
    lose(result);
  return checkWork(result, "submit work");
}

Status Context::wait(VkFence fence) {
  using Clock = std::chrono::steady_clock;
  GRAPHC_TRY(checkNotForked());
  count(&Counters::waits);
  VkResult result = VK_NOT_READY;
  // Polling a software device would take a processor away from it.
  if (physical.info.type != DeviceType::Cpu) {
    Clock::time_point deadline = Clock::now() + kPollingTime;
    while (result == VK_NOT_READY && Clock::now() < deadline)
      result = api.vkGetFenceStatus(device, fence);
  }
  for (int failures = 0;
       result == VK_NOT_READY || result == VK_TIMEOUT || lacksMemory(result);) {
    if (lacksMemory(result)) {
      if (++failures == kMaxFailedWaits || loss != VK_SUCCESS)
        break;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    result = api.vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX);
  }
  if (result != VK_SUCCESS)
    lose(result);
  GRAPHC_TRY(checkNotLost("finish the work on the device"));
  return physical.instance.checkValidation();
}

bool Context::isFinished(VkFence fence) {
  if (isForked())
    return true;
  VkResult result = api.vkGetFenceStatus(device, fence);
  if (result == VK_NOT_READY || lacksMemory(result))
    return loss != VK_SUCCESS;
  if (result != VK_SUCCESS)
    lose(result);
  return true;
}

void Context::lose(VkResult cause) {
  VkResult none = VK_SUCCESS;
  std::lock_guard lock(queueMutex);
  // Objects count as in use until a wait has returned, whatever its result.
  if (loss.compare_exchange_strong(none, cause))
    api.vkQueueWaitIdle(queue);
}

Status Context::checkNotLost(std::string_view action) const {
  VkResult cause = loss;
  if (cause == VK_SUCCESS || cause == VK_ERROR_DEVICE_LOST)
    return check(cause, action);
  return fail(Code::DeviceFailure, "cannot ", action, ": the device was lost: ",
              check(cause, "complete a run").message());
}

Status Context::checkWork(VkResult result, std::string_view action) {
  if (lacksMemory(result))
    return check(result, action);
  if (result != VK_SUCCESS)
    lose(result);
  return checkNotLost(action);
}

void Context::count(uint64_t Counters::*counter, uint64_t amount) {
  if (!isCounted)
    return;
  std::lock_guard lock(countersMutex);
  totals.*counter += amount;
  processTotals.*counter += amount;
}

Counters Context::counters() const {
  std::lock_guard lock(countersMutex);
  return totals;
}

} // namespace graphc::runtime::vulkan

graphc::runtime::Counters graphc::runtime::processCounters() {
  std::lock_guard lock(vulkan::countersMutex);
  return vulkan::processTotals;
}

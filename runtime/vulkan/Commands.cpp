#include "runtime/vulkan/Commands.h"

namespace graphc::runtime::vulkan {

bool Recorder::makeRoom(double seconds) const {
  if (!owner || owner->failure != VK_SUCCESS)
    return false;
  double taken = owner->parts.back().seconds;
  bool splits =
      taken > 0 && taken + seconds > owner->context->pace.secondsPerSubmit;
  if (splits)
    owner->failure = owner->beginPart();
  owner->parts.back().seconds += seconds;
  return splits;
}

void Recorder::barrier(Stage before, Stage after) const {
  VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                         .srcAccessMask = before.writes,
                         .dstAccessMask = after.reads | after.writes};
  api.vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &memory,
                           0, nullptr, 0, nullptr);
}

void Recorder::copy(const Buffer &from, const Buffer &to,
                    VkBufferCopy region) const {
  if (region.size == 0)
    return;
  makeRoom(Pace::secondsToCopy(region.size));
  api.vkCmdCopyBuffer(commands, from.handle(), to.handle(), 1, &region);
}

void Recorder::readBack(const Buffer &from, const Buffer &to,
                        VkBufferCopy region) const {
  barrier(kKernels | kCopies, kCopies);
  copy(from, to, region);
  barrier(kCopies, kHostReads);
}

void Recorder::poison(const Buffer &buffer) const {
  api.vkCmdFillBuffer(commands, buffer.handle(), 0, VK_WHOLE_SIZE, ~0U);
}

Result<Commands> Commands::create(const ContextRef &context) {
  const VolkDeviceTable &api = context->api;
  constexpr const char *action = "create a command buffer";
  Commands result;
  result.context = context;
  VkCommandPoolCreateInfo pool{.sType =
                                   VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                               .queueFamilyIndex = context->queueFamily};
  GRAPHC_TRY(check(result.pool.create(*context, api.vkCreateCommandPool,
                                      api.vkDestroyCommandPool, pool),
                   action));
  VkFenceCreateInfo fence{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  GRAPHC_TRY(check(result.fence.create(*context, api.vkCreateFence,
                                       api.vkDestroyFence, fence),
                   action));
  return result;
}

Status Commands::begin() {
  GRAPHC_TRY(checkNotForked());
  parts.clear();
  failure = context->api.vkResetCommandPool(context->device, pool.get(), 0);
  if (failure == VK_SUCCESS)
    failure = beginPart();
  return check(failure, "record commands");
}

VkResult Commands::beginPart() {
  const VolkDeviceTable &api = context->api;
  if (parts.size() == allocated.size()) {
    VkCommandBufferAllocateInfo request{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool.get(),
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = 1};
    VkCommandBuffer fresh = VK_NULL_HANDLE;
    if (VkResult result =
            api.vkAllocateCommandBuffers(context->device, &request, &fresh))
      return result;
    allocated.push_back(fresh);
  }
  VkCommandBuffer next = allocated[parts.size()];
  VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  if (VkResult result = api.vkBeginCommandBuffer(next, &info))
    return result;
  parts.push_back({current = next});
  return VK_SUCCESS;
}

Status Commands::end() {
  for (const Part &part : parts)
    if (VkResult result = context->api.vkEndCommandBuffer(part.handle))
      failure = result;
  return check(failure, "record commands");
}

Status Commands::submit(std::span<const Part> batch) {
  GRAPHC_TRY(checkNotForked());
  VkFence signal = fence.get();
  GRAPHC_TRY(check(context->api.vkResetFences(context->device, 1, &signal),
                   "submit work"));
  // Barriers, and the fence, also cover the submits before their own.
  std::vector<VkCommandBuffer> group;
  double seconds = 0;
  bool hasStarted = false;
  auto send = [&](VkFence after) {
    Status status =
        context->submit(group, after, std::exchange(hasStarted, true));
    group.clear();
    seconds = 0;
    return status;
  };
  for (const Part &part : batch) {
    if (seconds > 0 && seconds + part.seconds > context->pace.secondsPerSubmit)
      GRAPHC_TRY(send(VK_NULL_HANDLE));
    group.push_back(part.handle);
    seconds += part.seconds;
  }
  return send(signal);
}

Status Commands::run() {
  GRAPHC_TRY(submit(parts));
  return wait();
}

} // namespace graphc::runtime::vulkan

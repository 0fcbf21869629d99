#include "runtime/vulkan/Commands.h"

namespace graphc::runtime::vulkan {

void Recorder::barrier(Stage before, Stage after) const {
  VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                         .srcAccessMask = before.writes,
                         .dstAccessMask = after.reads | after.writes};
  api.vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &memory,
                           0, nullptr, 0, nullptr);
}

void Recorder::copy(const Buffer &from, const Buffer &to,
                    VkBufferCopy region) const {
  if (region.size > 0)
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
  VkCommandBufferAllocateInfo request{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = result.pool.get(),
      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = 1};
  GRAPHC_TRY(check(
      api.vkAllocateCommandBuffers(context->device, &request, &result.commands),
      action));
  return result;
}

Status Commands::begin() {
  GRAPHC_TRY(checkNotForked());
  const VolkDeviceTable &api = context->api;
  VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkResult result = api.vkResetCommandPool(context->device, pool.get(), 0);
  if (result == VK_SUCCESS)
    result = api.vkBeginCommandBuffer(commands, &info);
  return check(result, "record commands");
}

Status Commands::submit(std::span<const VkCommandBuffer> batch) {
  GRAPHC_TRY(checkNotForked());
  VkFence signal = fence.get();
  GRAPHC_TRY(check(context->api.vkResetFences(context->device, 1, &signal),
                   "submit work"));
  return context->submit(batch, signal);
}

Status Commands::run() {
  GRAPHC_TRY(submit({&commands, 1}));
  return wait();
}

} // namespace graphc::runtime::vulkan

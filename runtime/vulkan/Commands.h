// Command buffers that graphc submits itself, and what is recorded into them.
#pragma once

#include "runtime/vulkan/Buffer.h"

namespace graphc::runtime::vulkan {

/// A kind of work, with the accesses that a barrier orders.
struct Stage {
  VkPipelineStageFlags stages;
  VkAccessFlags reads, writes;

  constexpr Stage operator|(Stage other) const {
    return {stages | other.stages, reads | other.reads, writes | other.writes};
  }
};

inline constexpr Stage kKernels{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                VK_ACCESS_SHADER_READ_BIT,
                                VK_ACCESS_SHADER_WRITE_BIT};
inline constexpr Stage kCopies{VK_PIPELINE_STAGE_TRANSFER_BIT,
                               VK_ACCESS_TRANSFER_READ_BIT,
                               VK_ACCESS_TRANSFER_WRITE_BIT};
inline constexpr Stage kHostReads{VK_PIPELINE_STAGE_HOST_BIT,
                                  VK_ACCESS_HOST_READ_BIT, 0};

/// A command buffer that is being recorded, whoever owns it.
struct Recorder {
  const VolkDeviceTable &api;
  VkCommandBuffer commands;

  void barrier(Stage before, Stage after) const;
  /// Does nothing for an empty region.
  void copy(const Buffer &from, const Buffer &to, VkBufferCopy region) const;
  /// Copies what kernels or copies wrote to where the host can read it.
  void readBack(const Buffer &from, const Buffer &to,
                VkBufferCopy region) const;
  /// Fills with 0xFF bytes, which are NaN in every float type.
  void poison(const Buffer &buffer) const;
};

/// A command buffer that can be recorded and run any number of times. One
/// thread at a time may use it.
class Commands {
public:
  static Result<Commands> create(const ContextRef &context);

  /// Replaces the commands by those that `body(recorder)` records.
  template <typename Body>
  Status record(Body body) {
    GRAPHC_TRY(begin());
    body(Recorder{context->api, commands});
    return check(context->api.vkEndCommandBuffer(commands), "record commands");
  }

  /// Submits, and waits for the end.
  Status run();

  VkCommandBuffer handle() const { return commands; }
  /// Submits any command buffers, under the fence of this one.
  Status submit(std::span<const VkCommandBuffer> batch);
  /// These two are about the last submit, and any thread may call them. Work on
  /// a lost device has finished, and `wait` reports the loss.
  bool isFinished() const { return context->isFinished(fence.get()); }
  Status wait() const { return context->wait(fence.get()); }

private:
  Commands() = default;
  Status begin();

  ContextRef context;
  Owned<VkCommandPool> pool;
  Owned<VkFence> fence;
  VkCommandBuffer commands = VK_NULL_HANDLE;
};

} // namespace graphc::runtime::vulkan

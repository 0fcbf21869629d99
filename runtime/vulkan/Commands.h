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

class Commands;

/// A command buffer that is being recorded, whoever owns it.
struct Recorder {
  const VolkDeviceTable &api;
  const VkCommandBuffer &commands;
  /// Null for a host's command buffer, which cannot be split.
  Commands *owner = nullptr;

  /// Announces a command that takes so long. If that is too much for one
  /// submit, `commands` becomes a new buffer, in which nothing is bound, and
  /// the result is true.
  bool makeRoom(double seconds) const;
  void barrier(Stage before, Stage after) const;
  /// Does nothing for an empty region.
  void copy(const Buffer &from, const Buffer &to, VkBufferCopy region) const;
  /// Copies what kernels or copies wrote to where the host can read it.
  void readBack(const Buffer &from, const Buffer &to,
                VkBufferCopy region) const;
  /// Fills with 0xFF bytes, which are NaN in every float type.
  void poison(const Buffer &buffer) const;
};

/// Commands that can be recorded and run any number of times, in as many parts
/// as a watchdog calls for. One thread at a time may use them.
class Commands {
public:
  struct Part {
    VkCommandBuffer handle;
    double seconds = 0;
  };

  static Result<Commands> create(const ContextRef &context);

  /// Replaces the commands by those that `body(recorder)` records.
  template <typename Body>
  Status record(Body body) {
    GRAPHC_TRY(begin());
    body(Recorder{context->api, current, this});
    return end();
  }

  /// Submits, and waits for the end.
  Status run();

  void appendTo(std::vector<Part> &batch) const {
    batch.insert(batch.end(), parts.begin(), parts.end());
  }
  /// Submits any parts, together as far as possible, under the fence of these.
  Status submit(std::span<const Part> batch);
  /// These two are about the last submit, and any thread may call them. Work on
  /// a lost device has finished, and `wait` reports the loss.
  bool isFinished() const { return context->isFinished(fence.get()); }
  Status wait() const { return context->wait(fence.get()); }

private:
  friend struct Recorder;
  Commands() = default;
  Status begin();
  VkResult beginPart();
  Status end();

  ContextRef context;
  Owned<VkCommandPool> pool;
  Owned<VkFence> fence;
  std::vector<VkCommandBuffer> allocated;
  std::vector<Part> parts;
  /// While recording: the last part's buffer, and why it could not be split.
  VkCommandBuffer current = VK_NULL_HANDLE;
  VkResult failure = VK_SUCCESS;
};

} // namespace graphc::runtime::vulkan

// Plans the copies that bring many tensors to the host.
#pragma once

#include "runtime/Stream.h"
#include "runtime/vulkan/Commands.h"
#include "runtime/vulkan/Pool.h"

namespace graphc::runtime::vulkan {

struct Gather {
  explicit Gather(std::span<const Readback> readbacks);

  /// `staging` has room for `bytes`.
  void record(Recorder recorder, const Block &staging) const;

  struct Copy {
    BufferRef source;
    VkBufferCopy region;
  };
  std::vector<Copy> copies;
  /// Where each readback lands in the staging memory.
  std::vector<uint64_t> offsets;
  uint64_t bytes = 0;
};

} // namespace graphc::runtime::vulkan

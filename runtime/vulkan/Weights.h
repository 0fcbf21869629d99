// A plan's weights in device memory.
#pragma once

#include "runtime/Module.h"
#include "runtime/WeightIndex.h"
#include "runtime/vulkan/Transfer.h"

namespace graphc::runtime::vulkan {

struct Weights {
  std::vector<BufferRef> buffers;
  /// By the module's index; zero for those that the plan does not read.
  std::vector<VkDeviceAddress> addresses;
};

/// Moves pieces into a new buffer, before any kernel reads it.
using Uploader =
    std::function<Status(std::span<const Piece>, const BufferRef &)>;

/// Uses as many allocations as the device's limit calls for. Without an
/// `uploader`, it returns when the device has the data. It skips the weights
/// that are in `shared`, if given, and adds the others to it.
Result<Weights> uploadWeights(const ContextRef &context, const Module &module,
                              const Plan &plan, const Uploader &uploader,
                              WeightIndex *shared);

} // namespace graphc::runtime::vulkan

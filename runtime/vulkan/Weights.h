// A plan's weights in device memory.
#pragma once

#include "runtime/Module.h"
#include "runtime/vulkan/Buffer.h"

namespace graphc::runtime::vulkan {

struct Weights {
  std::vector<BufferRef> buffers;
  /// By the module's index; zero for those that the plan does not read.
  std::vector<VkDeviceAddress> addresses;
};

/// Uses as many allocations as the device's limit calls for.
Result<Weights> uploadWeights(const ContextRef &context, const Module &module,
                              const Plan &plan);

} // namespace graphc::runtime::vulkan

#include "runtime/vulkan/Weights.h"

#include <algorithm>

namespace graphc::runtime::vulkan {

/// Allocations above this size often fail in a fragmented heap.
constexpr uint64_t kMaxGroupBytes = uint64_t{1} << 30;

Result<Weights> uploadWeights(const ContextRef &context, const Module &module,
                              const Plan &plan, const Uploader &uploader) {
  const std::vector<Bytes> &all = module.contents().weights;
  uint64_t limit =
      std::min(kMaxGroupBytes, context->physical.maxAllocationBytes);
  Weights weights{{}, std::vector<VkDeviceAddress>(all.size())};

  std::vector<size_t> used = module.weightsOf(plan);
  for (size_t first = 0; first < used.size();) {
    std::vector<Piece> group;
    uint64_t size = 0;
    for (size_t index : std::span(used).subspan(first)) {
      uint64_t end = size + roundUp(all[index].size(), kTensorAlignment);
      if (end > limit && !group.empty())
        break;
      group.push_back({size, all[index]});
      size = end;
    }
    GRAPHC_TRY_VALUE(
        buffer, Buffer::create(context, size, MemoryUse::Device, "weights"));
    GRAPHC_TRY(uploader ? uploader(group, buffer)
                        : upload(context, group, *buffer));
    for (const Piece &piece : group)
      weights.addresses[used[first++]] = buffer->address() + piece.offset;
    weights.buffers.push_back(buffer);
  }
  return weights;
}

} // namespace graphc::runtime::vulkan

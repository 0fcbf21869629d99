#include "runtime/vulkan/Weights.h"

#include "runtime/Checksum.h"

#include <algorithm>

namespace graphc::runtime::vulkan {

/// Allocations above this size often fail in a fragmented heap.
constexpr uint64_t kMaxGroupBytes = uint64_t{1} << 30;

Result<Weights> uploadWeights(const ContextRef &context, const Module &module,
                              const Plan &plan, const Uploader &uploader,
                              WeightIndex *shared) {
  const std::vector<Bytes> &all = module.contents().weights;
  uint64_t limit =
      std::min(kMaxGroupBytes, context->physical.maxAllocationBytes);
  Weights weights{{}, std::vector<VkDeviceAddress>(all.size())};

  std::vector<size_t> used = module.weightsOf(plan);
  std::vector<WeightIndex::Key> keys(all.size());
  if (shared) {
    std::erase_if(shared->places, [](const auto &entry) {
      return entry.second.buffer.expired();
    });
    std::erase_if(used, [&](size_t index) {
      keys[index] = wideChecksum(all[index]);
      const WeightIndex::Place &place = shared->places[keys[index]];
      BufferRef buffer = place.buffer.lock();
      if (!buffer)
        return false;
      weights.addresses[index] = buffer->address() + place.offset;
      if (std::ranges::find(weights.buffers, buffer) == weights.buffers.end())
        weights.buffers.push_back(buffer);
      return true;
    });
  }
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
    for (const Piece &piece : group) {
      size_t index = used[first++];
      weights.addresses[index] = buffer->address() + piece.offset;
      if (shared)
        shared->places[keys[index]] = {buffer, piece.offset};
    }
    weights.buffers.push_back(buffer);
  }
  return weights;
}

} // namespace graphc::runtime::vulkan

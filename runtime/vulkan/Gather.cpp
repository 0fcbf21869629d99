#include "runtime/vulkan/Gather.h"

#include <algorithm>
#include <numeric>

namespace graphc::runtime::vulkan {

/// A copy command costs 1.4 to 2.8 us on an H100, in which the bus moves about
/// this much. Shorter gaps between tensors are copied with them.
constexpr uint64_t kMaxGapBytes = 64 << 10;

Gather::Gather(std::span<const Readback> readbacks)
    : offsets(readbacks.size()) {
  std::vector<size_t> order(readbacks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return readbacks[i].block->address(); });
  for (size_t i : order) {
    auto [block, size] = readbacks[i];
    if (size == 0)
      continue;
    if (copies.empty() || copies.back().source != block->buffer() ||
        block->offset > copies.back().region.srcOffset +
                            copies.back().region.size + kMaxGapBytes)
      copies.push_back({block->buffer(),
                        {block->offset, roundUp(bytes, kTensorAlignment), 0}});
    VkBufferCopy &region = copies.back().region;
    uint64_t start = block->offset - region.srcOffset;
    region.size = std::max(region.size, start + size);
    offsets[i] = region.dstOffset + start;
    bytes = region.dstOffset + region.size;
  }
}

void Gather::record(Recorder recorder, const Block &staging) const {
  recorder.barrier(kKernels | kCopies, kCopies);
  for (const auto &[source, region] : copies)
    recorder.copy(
        *source, *staging.buffer(),
        {region.srcOffset, staging.offset + region.dstOffset, region.size});
  // Later kernels may overwrite what was read.
  recorder.barrier(kCopies, kHostReads | kKernels);
}

} // namespace graphc::runtime::vulkan

#include "runtime/vulkan/Pool.h"

#include <algorithm>
#include <bit>

namespace graphc::runtime::vulkan {
namespace {

constexpr uint64_t kMaxSmallBytes = 64 << 10, kSmallChunkBytes = 1 << 20;
constexpr uint64_t kMaxMediumBytes = 4 << 20, kMediumChunkBytes = 16 << 20;

uint64_t blockBytes(uint64_t bytes) {
  return roundUp(std::max<uint64_t>(bytes, 1), kTensorAlignment);
}

} // namespace

Pool::Tier Pool::tierOf(uint64_t bytes) {
  return bytes <= kMaxSmallBytes    ? Small
         : bytes <= kMaxMediumBytes ? Medium
                                    : Large;
}

void Pool::addGap(Chunk &chunk, uint64_t offset, uint64_t size) {
  chunk.gaps.emplace(offset, size);
  gaps.insert({chunk.tier, size, chunk.number, offset, &chunk});
  totals.idle += size;
}

void Pool::removeGap(Chunk &chunk, uint64_t offset, uint64_t size) {
  chunk.gaps.erase(offset);
  gaps.erase({chunk.tier, size, chunk.number, offset, &chunk});
  totals.idle -= size;
}

BlockRef Pool::carve(Gap gap, uint64_t bytes) {
  removeGap(*gap.chunk, gap.offset, gap.size);
  if (gap.size > bytes)
    addGap(*gap.chunk, gap.offset + bytes, gap.size - bytes);
  totals.used += bytes;
  totals.peak = std::max(totals.peak, totals.used);
  return std::make_shared<Block>(shared_from_this(), *gap.chunk, gap.offset,
                                 bytes);
}

BlockRef Pool::take(uint64_t bytes) {
  bytes = blockBytes(bytes);
  Tier tier = tierOf(bytes);
  std::lock_guard lock(mutex);
  auto gap = gaps.lower_bound({tier, bytes});
  // A block in a much larger buffer would keep that from being given back.
  if (gap == gaps.end() || gap->tier != tier ||
      (tier == Large && gap->size > 2 * bytes))
    return nullptr;
  return carve(*gap, bytes);
}

Result<BlockRef> Pool::grow(uint64_t bytes, bool exact, std::string_view what) {
  bytes = blockBytes(bytes);
  Tier tier = tierOf(bytes);
  // Rounding lets a tensor that grows slowly find its old buffer again.
  uint64_t roomy = tier == Small ? kSmallChunkBytes
                   : tier == Medium
                       ? kMediumChunkBytes
                       : roundUp(bytes, std::bit_floor(bytes) / 16);
  GRAPHC_TRY_VALUE(buffer,
                   Buffer::create(context, exact ? bytes : roomy, use, what));
  std::lock_guard lock(mutex);
  Chunk &chunk = chunks.emplace_back(Chunk{buffer, tier, chunksMade++});
  addGap(chunk, 0, buffer->size());
  return carve({tier, buffer->size(), chunk.number, 0, &chunk}, bytes);
}

void Pool::release(Chunk &chunk, uint64_t offset, uint64_t size) {
  std::lock_guard lock(mutex);
  totals.used -= size;
  if (auto next = chunk.gaps.find(offset + size); next != chunk.gaps.end()) {
    size += next->second;
    removeGap(chunk, next->first, next->second);
  }
  if (auto next = chunk.gaps.lower_bound(offset); next != chunk.gaps.begin()) {
    auto [start, length] = *std::prev(next);
    if (start + length == offset) {
      removeGap(chunk, start, length);
      offset = start;
      size += length;
    }
  }
  addGap(chunk, offset, size);
}

void Pool::trim() {
  std::lock_guard lock(mutex);
  chunks.remove_if([&](Chunk &chunk) {
    uint64_t size = chunk.buffer->size();
    bool isEmpty = !chunk.gaps.empty() && chunk.gaps.begin()->second == size;
    if (isEmpty)
      removeGap(chunk, 0, size);
    return isEmpty;
  });
}

Pool::Usage Pool::usage() const {
  std::lock_guard lock(mutex);
  return totals;
}

} // namespace graphc::runtime::vulkan

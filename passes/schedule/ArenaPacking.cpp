// The problem is NP-hard, but placing each block at the lowest free offset
// gives the optimum for some order of the blocks, so this searches orders. It
// starts from a few that tend to be good, and repairs each: the block that
// ended up highest found no gap, so it moves forward, to choose before the
// blocks that were in its way. The search ends early when it meets the lower
// bound.
#include "passes/schedule/ArenaPacking.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace graphc {
namespace {

using Order = std::vector<size_t>;

/// Repairs of each starting order, and the pairs of blocks that they may
/// compare in all, which keeps a program of thousands of tensors quick.
constexpr size_t kMaxRepairs = 64;
constexpr size_t kComparisonBudget = 20'000'000;

ArenaPacking placeInOrder(std::span<const LiveBlock> blocks,
                          const Order &order) {
  ArenaPacking packing{std::vector<int64_t>(blocks.size())};
  std::vector<int64_t> &offsets = packing.offsets;
  Order byOffset;
  for (size_t index : order) {
    const LiveBlock &block = blocks[index];
    int64_t offset = 0;
    for (size_t other : byOffset) {
      if (offsets[other] >= offset + block.bytes)
        break;
      if (blocks[other].first <= block.last &&
          block.first <= blocks[other].last)
        offset = std::max(offset, offsets[other] + blocks[other].bytes);
    }
    offsets[index] = offset;
    packing.bytes = std::max(packing.bytes, offset + block.bytes);
    byOffset.insert(
        std::ranges::upper_bound(byOffset, offset, {},
                                 [&](size_t i) { return offsets[i]; }),
        index);
  }
  return packing;
}

void promoteHighest(std::span<const LiveBlock> blocks,
                    const ArenaPacking &packing, Order &order) {
  auto highest = std::ranges::max_element(order, {}, [&](size_t i) {
    return packing.offsets[i] + blocks[i].bytes;
  });
  std::rotate(order.begin(), highest, highest + 1);
}

/// Blocks of higher priority are placed first.
using Priority = double (*)(const LiveBlock &);
constexpr Priority kPriorities[] = {
    [](const LiveBlock &b) { return double(b.bytes); },
    [](const LiveBlock &b) {
      return double(b.bytes) * double(b.last - b.first + 1);
    },
    [](const LiveBlock &b) { return double(b.last - b.first); },
    [](const LiveBlock &b) { return double(-b.first); }};

} // namespace

int64_t peakLiveBytes(std::span<const LiveBlock> blocks) {
  std::map<int64_t, int64_t> changes;
  for (const LiveBlock &block : blocks) {
    changes[block.first] += block.bytes;
    changes[block.last + 1] -= block.bytes;
  }
  int64_t live = 0, peak = 0;
  for (auto [step, change] : changes) {
    live += change;
    peak = std::max(peak, live);
  }
  return peak;
}

ArenaPacking packArena(std::span<const LiveBlock> blocks) {
  int64_t bound = peakLiveBytes(blocks);
  size_t repairs = std::min(
      kMaxRepairs, kComparisonBudget / (blocks.size() * blocks.size() + 1));
  ArenaPacking best{{}, INT64_MAX};
  for (Priority priority : kPriorities) {
    Order order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t i) {
      return std::pair(-priority(blocks[i]), i);
    });
    for (size_t round = 0; round <= repairs; ++round) {
      ArenaPacking packing = placeInOrder(blocks, order);
      if (packing.bytes == bound)
        return packing;
      promoteHighest(blocks, packing, order);
      if (packing.bytes < best.bytes)
        best = std::move(packing);
    }
  }
  return best;
}

} // namespace graphc

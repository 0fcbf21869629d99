// Places blocks of memory so that those which are live together do not overlap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graphc {

/// A block that is live from step `first` to step `last`, both included.
struct LiveBlock {
  int64_t bytes;
  int64_t first, last;
};

struct ArenaPacking {
  /// Each is a sum of sizes, so aligned sizes give aligned offsets.
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
};

/// The most bytes that are live at one step, which no packing can beat.
int64_t peakLiveBytes(std::span<const LiveBlock> blocks);

ArenaPacking packArena(std::span<const LiveBlock> blocks);

} // namespace graphc

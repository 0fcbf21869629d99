#include "passes/schedule/ArenaPacking.h"

#include <gtest/gtest.h>
#include <random>

namespace graphc {
namespace {

void expectSound(const std::vector<LiveBlock> &blocks,
                 const ArenaPacking &packing) {
  const std::vector<int64_t> &at = packing.offsets;
  for (size_t i = 0; i < blocks.size(); ++i) {
    EXPECT_LE(at[i] + blocks[i].bytes, packing.bytes);
    for (size_t j = 0; j < i; ++j) {
      bool together = blocks[i].first <= blocks[j].last &&
                      blocks[j].first <= blocks[i].last;
      bool overlap = std::max(at[i], at[j]) <
                     std::min(at[i] + blocks[i].bytes, at[j] + blocks[j].bytes);
      EXPECT_FALSE(together && overlap) << "blocks " << j << " and " << i;
    }
  }
}

TEST(ArenaPacking, PeakCountsBothEndsOfALifetime) {
  EXPECT_EQ(peakLiveBytes({{{3, 0, 1}, {5, 1, 2}, {7, 3, 3}}}), 8);
}

TEST(ArenaPacking, NothingTakesNoRoom) { EXPECT_EQ(packArena({}).bytes, 0); }

TEST(ArenaPacking, ChainFitsWhereLargestFirstDoesNot) {
  // Both large blocks at 0 would leave the small ones stacked, in 11 bytes.
  std::vector<LiveBlock> chain{{5, 0, 1}, {3, 1, 2}, {3, 2, 3}, {5, 3, 4}};
  ArenaPacking packing = packArena(chain);
  expectSound(chain, packing);
  EXPECT_EQ(packing.bytes, 8);
}

TEST(ArenaPacking, RandomProgramsAreSoundAndTight) {
  std::mt19937 random(1);
  for (int program = 0; program < 50; ++program) {
    std::vector<LiveBlock> blocks;
    for (int64_t step = 0; step < 60; ++step) {
      auto bytes = static_cast<int64_t>(random() % 100);
      auto life = static_cast<int64_t>(random() % 4 ? 0 : random() % 12);
      blocks.push_back({bytes, step, step + 1 + life});
    }
    ArenaPacking packing = packArena(blocks);
    expectSound(blocks, packing);
    EXPECT_LE(packing.bytes * 4, peakLiveBytes(blocks) * 5);
  }
}

} // namespace
} // namespace graphc

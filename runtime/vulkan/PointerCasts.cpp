#include "runtime/vulkan/PointerCasts.h"

#include <algorithm>

namespace graphc::runtime::vulkan {

std::vector<uint32_t>
castPointersThroughWords(std::span<const uint32_t> spirv) {
  // From the SPIR-V specification. An instruction starts with its length.
  constexpr size_t kHeaderWords = 5, kNextId = 3;
  constexpr uint32_t kTypeInt = 4 << 16 | 21, kTypeVector = 4 << 16 | 23,
                     kTypePointer = 4 << 16 | 32, kFunction = 5 << 16 | 54,
                     kBitcast = 4 << 16 | 124;
  std::vector<uint32_t> words(spirv.begin(), spirv.begin() + kHeaderWords);
  std::vector<uint32_t> pointers;
  uint32_t word = 0, pair = 0;
  for (auto rest = spirv.subspan(kHeaderWords); !rest.empty();) {
    auto own = rest.first(std::clamp<size_t>(rest[0] >> 16, 1, rest.size()));
    rest = rest.subspan(own.size());
    uint32_t kind = own.size() == own[0] >> 16 ? own[0] : 0;
    if (kind == kTypeInt && own[2] == 32 && own[3] == 0)
      word = own[1];
    if (kind == kTypeVector && own[2] == word && own[3] == 2)
      pair = own[1];
    if (kind == kTypePointer)
      pointers.push_back(own[1]);
    if (kind == kFunction && word == 0)
      words.insert(words.end(), {kTypeInt, word = words[kNextId]++, 32, 0});
    if (kind == kFunction && pair == 0)
      words.insert(words.end(),
                   {kTypeVector, pair = words[kNextId]++, word, 2});
    if (kind == kBitcast && std::ranges::count(pointers, own[1]) > 0) {
      uint32_t bits = words[kNextId]++;
      words.insert(words.end(), {kBitcast, pair, bits, own[3], kBitcast, own[1],
                                 own[2], bits});
    } else {
      words.insert(words.end(), own.begin(), own.end());
    }
  }
  return words;
}

} // namespace graphc::runtime::vulkan

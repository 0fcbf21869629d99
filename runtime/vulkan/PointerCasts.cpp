#include "runtime/vulkan/PointerCasts.h"

#include "runtime/SpirvWords.h"

namespace graphc::runtime::vulkan {

std::vector<uint32_t>
castPointersThroughWords(std::span<const uint32_t> spirv) {
  // From the SPIR-V specification.
  constexpr uint32_t kTypeInt = headOf(21, 4), kTypeVector = headOf(23, 4),
                     kTypePointer = headOf(32, 4), kFunction = headOf(54, 5),
                     kBitcast = headOf(124, 4);
  std::vector<uint32_t> words(spirv.begin(), spirv.begin() + kHeaderWords);
  std::vector<uint32_t> pointers;
  uint32_t word = 0, pair = 0;
  for (Instruction own : instructionsOf(spirv)) {
    uint32_t kind = own[0];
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

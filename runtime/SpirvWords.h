// Takes SPIR-V apart, for the little that the runtime reads and changes in it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace graphc::runtime {

/// The header's size, and the place in it of the first id that is not in use.
inline constexpr size_t kHeaderWords = 5, kNextId = 3;

using Instruction = std::span<const uint32_t>;

/// The first word of an instruction of `length` words.
constexpr uint32_t headOf(uint32_t opcode, uint32_t length) {
  return length << 16 | opcode;
}

/// Each has the length that it states. They end where one does not.
inline std::vector<Instruction>
instructionsOf(std::span<const uint32_t> spirv) {
  std::vector<Instruction> all;
  auto rest = spirv.subspan(std::min(kHeaderWords, spirv.size()));
  while (!rest.empty() && rest[0] >> 16 > 0 && rest[0] >> 16 <= rest.size())
    rest = rest.subspan(all.emplace_back(rest.first(rest[0] >> 16)).size());
  return all;
}

/// From the SPIR-V specification.
inline constexpr uint32_t kDecorate = 71, kBuiltIn = 11, kNumWorkgroups = 24;

inline bool readsGridSize(std::span<const uint32_t> spirv) {
  return std::ranges::any_of(instructionsOf(spirv), [](Instruction own) {
    return own[0] == headOf(kDecorate, 4) && own[2] == kBuiltIn &&
           own[3] == kNumWorkgroups;
  });
}

} // namespace graphc::runtime

// Writes what a device is told to do into the file $GRAPHC_TEST_COMMANDS, for
// hazards.py: a line for each call, with its name and some numbers.
#pragma once

#include "runtime/vulkan/Api.h"

#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <tuple>

namespace faults {

/// Null if there is none.
inline std::FILE *commandLog() {
  static const char *path = std::getenv("GRAPHC_TEST_COMMANDS");
  static std::FILE *file = path ? std::fopen(path, "w") : nullptr;
  return file;
}

template <typename... Values>
std::string spell(Values... values) {
  // Handles are pointers or integers.
  return ((" " + std::to_string((uint64_t)values)) + ...);
}

/// Is called after a success, by one thread at a time.
template <auto name>
void logCommand(const auto &x) {
  using std::get;
  if (!commandLog())
    return;
  auto write = [](const std::string &numbers) {
    std::fprintf(commandLog(), "%s%s\n", name.text, numbers.c_str());
  };
  if constexpr (name.is("vkCreateBuffer")) {
    write(spell(*get<3>(x), get<1>(x)->usage));
  } else if constexpr (name.is("vkBindBufferMemory")) {
    write(spell(get<1>(x), get<2>(x)));
  } else if constexpr (name.is("vkBeginCommandBuffer", "vkCmdDispatch",
                               "vkCmdDispatchBase")) {
    write(spell(get<0>(x)));
  } else if constexpr (name.is("vkCmdPipelineBarrier")) {
    for (const VkMemoryBarrier &memory : std::span(get<5>(x), get<4>(x)))
      write(spell(get<0>(x), get<1>(x), memory.srcAccessMask, get<2>(x),
                  memory.dstAccessMask));
  } else if constexpr (name.is("vkCmdCopyBuffer")) {
    for (auto [from, to, size] : std::span(get<4>(x), get<3>(x)))
      write(spell(get<0>(x), get<1>(x), from, get<2>(x), to, size));
  } else if constexpr (name.is("vkCmdFillBuffer")) {
    write(spell(get<0>(x), get<1>(x), get<2>(x), get<3>(x)));
  } else if constexpr (name.is("vkQueueSubmit")) {
    std::string numbers = spell(get<3>(x));
    for (const VkSubmitInfo &batch : std::span(get<2>(x), get<1>(x)))
      for (VkCommandBuffer commands :
           std::span(batch.pCommandBuffers, batch.commandBufferCount))
        numbers += spell(commands);
    write(numbers);
  } else if constexpr (name.is("vkWaitForFences")) {
    for (VkFence fence : std::span(get<2>(x), get<1>(x)))
      write(spell(fence));
  } else if constexpr (name.is("vkInvalidateMappedMemoryRanges")) {
    for (const VkMappedMemoryRange &range : std::span(get<2>(x), get<1>(x)))
      write(spell(range.memory, range.offset, range.size));
  }
}

} // namespace faults

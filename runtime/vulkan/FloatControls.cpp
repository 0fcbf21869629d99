#include "runtime/vulkan/FloatControls.h"

namespace graphc::runtime::vulkan {
namespace {

// From the SPIR-V specification.
constexpr size_t kHeaderWords = 5;
constexpr uint32_t kOpEntryPoint = 15, kOpExecutionMode = 16,
                   kOpCapability = 17, kOpTypeFloat = 22, kOpFunction = 54;
constexpr uint32_t kPreserveMode = 4461, kPreserveCapability = 4466;

bool canPreserve(uint32_t width,
                 const VkPhysicalDeviceFloatControlsProperties &controls) {
  return (width == 16 && controls.shaderSignedZeroInfNanPreserveFloat16) ||
         (width == 32 && controls.shaderSignedZeroInfNanPreserveFloat32) ||
         (width == 64 && controls.shaderSignedZeroInfNanPreserveFloat64);
}

} // namespace

std::vector<uint32_t>
preserveSpecialFloats(std::span<const uint32_t> spirv,
                      const VkPhysicalDeviceFloatControlsProperties &controls) {
  std::vector<uint32_t> words(spirv.begin(), spirv.end()), modes;
  uint32_t entry = 0;
  size_t afterEntry = 0;
  for (size_t at = kHeaderWords; at < spirv.size();) {
    uint32_t opcode = spirv[at] & 0xffff, length = spirv[at] >> 16;
    if (opcode == kOpFunction || length == 0 || length > spirv.size() - at)
      break;
    if (opcode == kOpEntryPoint && length >= 3) {
      entry = spirv[at + 2];
      afterEntry = at + length;
    } else if (opcode == kOpTypeFloat && length == 3 && entry != 0 &&
               canPreserve(spirv[at + 2], controls)) {
      modes.insert(modes.end(), {4 << 16 | kOpExecutionMode, entry,
                                 kPreserveMode, spirv[at + 2]});
    }
    at += length;
  }
  if (!modes.empty()) {
    words.insert(words.begin() + afterEntry, modes.begin(), modes.end());
    words.insert(words.begin() + kHeaderWords,
                 {2 << 16 | kOpCapability, kPreserveCapability});
  }
  return words;
}

} // namespace graphc::runtime::vulkan

// Works around SwiftShader, which in Chromium 156 crashes on an OpBitcast from
// one pointer to another.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graphc::runtime::vulkan {

/// `spirv` with each cast to a pointer going through a pair of words.
std::vector<uint32_t> castPointersThroughWords(std::span<const uint32_t> spirv);

} // namespace graphc::runtime::vulkan

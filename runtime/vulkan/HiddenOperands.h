// Works around lavapipe, whose last stage folds floats as if they were real
// numbers, whatever the execution modes say: `x - x` and `0 / x` in 22.3 and
// 26.2, and in 22.3 also `x * 0` and `x / 0`. Its earlier stages find zeros and
// equal values that the compiler cannot see.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace graphc::runtime::vulkan {

/// `spirv` with each such operand `x` as `gl_NumWorkGroups.x != 0 ? x : -x`.
/// A kernel that reads `gl_NumWorkGroups` itself stays as it is.
std::vector<uint32_t> hideFloatOperands(std::span<const uint32_t> spirv);

} // namespace graphc::runtime::vulkan

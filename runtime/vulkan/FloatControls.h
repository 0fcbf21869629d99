// Asks drivers to respect NaN, infinity and the sign of zero.
#pragma once

#include "runtime/vulkan/Api.h"

#include <span>
#include <vector>

namespace graphc::runtime::vulkan {

/// `spirv` with the execution mode SignedZeroInfNanPreserve, for each width of
/// float that it uses and for which the device offers the mode.
///
/// Without the mode a driver may turn `x < 0 ? 0 : x` into a maximum that drops
/// NaN. Vulkan makes it optional, so a portable kernel cannot ask for it
/// itself.
std::vector<uint32_t>
preserveSpecialFloats(std::span<const uint32_t> spirv,
                      const VkPhysicalDeviceFloatControlsProperties &controls);

} // namespace graphc::runtime::vulkan

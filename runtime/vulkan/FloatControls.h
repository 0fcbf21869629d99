// Asks drivers for the parts of IEEE 754 that Vulkan leaves to them.
#pragma once

#include "runtime/vulkan/Api.h"

#include <span>
#include <vector>

namespace graphc::runtime::vulkan {

/// `spirv` with the execution modes that Vulkan makes optional, so that a
/// portable kernel cannot ask for them itself, where the device offers them:
///
/// - SignedZeroInfNanPreserve, for each width of float that it uses. Without
///   it a driver may turn `x < 0 ? 0 : x` into a maximum that drops NaN.
/// - RoundingModeRTE, for the same. Without it a driver may round towards zero.
/// - DenormPreserve for f16. Without it a conversion may give zero below 6e-5.
///
/// A device may tie other widths to f16. They then get the modes for rounding
/// and for subnormals together, or not at all.
std::vector<uint32_t>
addFloatControls(std::span<const uint32_t> spirv,
                 const VkPhysicalDeviceFloatControlsProperties &controls);

} // namespace graphc::runtime::vulkan

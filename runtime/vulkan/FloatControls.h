// Asks drivers to respect NaN, infinity, the sign of zero and small f16 values.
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
/// - DenormPreserve for f16. Without it a conversion may give zero below 6e-5.
///
/// A device may tie other widths to f16, which then get its modes for rounding
/// and for subnormals too.
std::vector<uint32_t>
addFloatControls(std::span<const uint32_t> spirv,
                 const VkPhysicalDeviceFloatControlsProperties &controls);

} // namespace graphc::runtime::vulkan

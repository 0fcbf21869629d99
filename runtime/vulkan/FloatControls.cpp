#include "runtime/vulkan/FloatControls.h"

#include "runtime/SpirvWords.h"

namespace graphc::runtime::vulkan {
namespace {

// From the specifications of SPIR-V and of GLSL.std.450.
constexpr uint32_t kOpExtInst = 12, kOpEntryPoint = 15, kOpExecutionMode = 16,
                   kOpCapability = 17, kOpTypeFloat = 22;
constexpr uint32_t kPackHalves = 58, kUnpackHalves = 62;

struct Mode {
  uint32_t number, capability;
};
constexpr Mode kSubnormals{4459, 4464}, kSpecials{4461, 4466},
    kNearestEven{4462, 4467}, kTowardsZero{4463, 4468};

/// A set of float widths: the sum of some of 16, 32 and 64.
using Widths = uint32_t;

Widths widthsOf(bool half, bool single, bool wide) {
  return half * 16U + single * 32U + wide * 64U;
}

/// The widths that must have the same mode as f16.
Widths tiedToHalves(VkShaderFloatControlsIndependence independence) {
  return widthsOf(true,
                  independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE,
                  independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL);
}

struct Survey {
  explicit Survey(std::span<const uint32_t> spirv) {
    for (Instruction own : instructionsOf(spirv)) {
      if ((own[0] & 0xffff) == kOpEntryPoint && own.size() >= 3) {
        entry = own[2];
        afterEntry = own.data() + own.size() - spirv.data();
      } else if (own[0] == headOf(kOpTypeFloat, 3)) {
        declared |= own[2];
      } else if (own[0] == headOf(kOpExecutionMode, 4)) {
        if (own[2] == kNearestEven.number)
          rounded |= own[3];
        if (own[2] == kTowardsZero.number)
          truncated |= own[3];
      } else if (own[0] == headOf(kOpExtInst, 6)) {
        packsHalves |= own[4] == kPackHalves || own[4] == kUnpackHalves;
      }
    }
  }

  uint32_t entry = 0;
  size_t afterEntry = 0;
  Widths declared = 0, rounded = 0, truncated = 0;
  bool packsHalves = false;
};

/// The widths of `kernel` that can be told to round to nearest even.
Widths widthsToRound(const Survey &kernel,
                     const VkPhysicalDeviceFloatControlsProperties &controls) {
  Widths tied =
      kernel.declared & tiedToHalves(controls.roundingModeIndependence);
  Widths possible = kernel.declared & ~kernel.truncated &
                    widthsOf(controls.shaderRoundingModeRTEFloat16,
                             controls.shaderRoundingModeRTEFloat32,
                             controls.shaderRoundingModeRTEFloat64);
  if ((possible & tied) != tied && !(kernel.rounded & tied))
    possible &= ~tied;
  return possible & ~kernel.rounded;
}

} // namespace

std::vector<uint32_t>
addFloatControls(std::span<const uint32_t> spirv,
                 const VkPhysicalDeviceFloatControlsProperties &controls) {
  std::vector<uint32_t> words(spirv.begin(), spirv.end()), capabilities, modes;
  Survey kernel(spirv);
  if (kernel.entry == 0)
    return words;
  auto add = [&](Mode mode, Widths widths, bool isDeclared = false) {
    if (widths != 0 && !isDeclared)
      capabilities.insert(capabilities.end(),
                          {headOf(kOpCapability, 2), mode.capability});
    for (uint32_t width : {16, 32, 64})
      if (widths & width)
        modes.insert(modes.end(), {headOf(kOpExecutionMode, 4), kernel.entry,
                                   mode.number, width});
  };

  add(kSpecials, kernel.declared &
                     widthsOf(controls.shaderSignedZeroInfNanPreserveFloat16,
                              controls.shaderSignedZeroInfNanPreserveFloat32,
                              controls.shaderSignedZeroInfNanPreserveFloat64));
  add(kNearestEven, widthsToRound(kernel, controls),
      /*isDeclared=*/kernel.rounded != 0);
  Widths needed = (kernel.declared | kernel.packsHalves * 16U) &
                  tiedToHalves(controls.denormBehaviorIndependence);
  Widths offered = widthsOf(controls.shaderDenormPreserveFloat16,
                            controls.shaderDenormPreserveFloat32,
                            controls.shaderDenormPreserveFloat64);
  if ((needed & 16) && (needed & offered) == needed)
    add(kSubnormals, needed);

  words.insert(words.begin() + kernel.afterEntry, modes.begin(), modes.end());
  words.insert(words.begin() + kHeaderWords, capabilities.begin(),
               capabilities.end());
  return words;
}

} // namespace graphc::runtime::vulkan

// The most steps of the loops inside scalar functions.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace graphc::scalar {

/// A loop whose count is no constant states a bound in this attribute.
inline constexpr llvm::StringLiteral kMostStepsAttr = "kernel.most_steps";

/// Of a 64-bit division on a target without int64.
inline constexpr int64_t kDivisionSteps = 64;

/// Of a float remainder: the widest gap between exponents, over the bits that
/// a word has beside the significand.
constexpr int64_t mostRemainderSteps(unsigned width) {
  return width == 64 ? (2045 + 10) / 11 : (253 + 7) / 8;
}

} // namespace graphc::scalar

// The 16-bit float formats, as bits. Narrowing rounds to nearest even.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace graphc {

inline float halfToFloat(uint16_t bits) {
  uint32_t sign = uint32_t(bits & 0x8000) << 16;
  uint32_t magnitude = uint32_t(bits & 0x7fff) << 13;
  if (magnitude >= 0x7c00u << 13)
    return std::bit_cast<float>(sign | 0x7f800000 | magnitude);
  // The product moves the exponent's bias and normalises subnormals.
  float value = std::bit_cast<float>(magnitude) * 0x1p112f;
  return std::bit_cast<float>(sign | std::bit_cast<uint32_t>(value));
}

inline uint16_t floatToHalf(float value) {
  uint32_t bits = std::bit_cast<uint32_t>(value);
  uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000)
    return sign | 0x7e00;
  if (magnitude >= 0x47800000)
    return sign | 0x7c00;
  // Floats from 0.5 to 1 are spaced as subnormal halves are, so the sum rounds.
  if (magnitude < 0x38800000)
    return sign | (std::bit_cast<uint32_t>(std::fabs(value) + 0.5f) & 0x7ff);
  magnitude += 0xfff + (magnitude >> 13 & 1);
  return sign | (magnitude - 0x38000000) >> 13;
}

inline float bfloatToFloat(uint16_t bits) {
  return std::bit_cast<float>(uint32_t(bits) << 16);
}

inline uint16_t floatToBfloat(float value) {
  uint32_t bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value))
    return bits >> 16 | 0x40;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// Narrows so that rounding the result once more, to 16 bits, is as good as
/// rounding `value` directly: an inexact result has its last bit set.
inline float roundToOdd(double value) {
  float nearest = float(value);
  if (nearest == value || std::isnan(value))
    return nearest;
  uint32_t bits = std::bit_cast<uint32_t>(nearest);
  return std::bit_cast<float>((bits - (std::fabs(nearest) > std::fabs(value))) |
                              1);
}

} // namespace graphc

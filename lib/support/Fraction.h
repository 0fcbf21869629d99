#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

namespace graphc {

struct Fraction {
  int64_t numerator, denominator;
};

/// A model's scale is an f32, and stands for the simplest fraction that it
/// rounds from: 0.6f is 3/5.
inline std::optional<Fraction> simplestFraction(double scale) {
  constexpr int64_t kLargestDenominator = 1024;
  for (int64_t q = 1; q <= kLargestDenominator; ++q)
    if (double p = std::round(scale * double(q));
        p < 0x1p53 && float(p / double(q)) == float(scale))
      return Fraction{int64_t(p), q};
  return std::nullopt;
}

} // namespace graphc

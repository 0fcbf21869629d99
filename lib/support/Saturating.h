// Integer arithmetic in which +-kUnbounded stand for the infinities.
#pragma once

#include "lib/support/Dim.h"

namespace graphc {

inline bool isUnbounded(int64_t value) {
  return value >= kUnbounded || value <= -kUnbounded;
}

inline int64_t saturatingAdd(int64_t a, int64_t b) {
  int64_t sum;
  if (__builtin_add_overflow(a, b, &sum))
    return a < 0 ? -kUnbounded : kUnbounded;
  return sum;
}

inline int64_t saturatingMul(int64_t a, int64_t b) {
  int64_t result;
  if (__builtin_mul_overflow(a, b, &result))
    return (a < 0) != (b < 0) ? -kUnbounded : kUnbounded;
  return result;
}

/// `divisor` is positive.
inline int64_t floorQuotient(int64_t a, int64_t divisor) {
  return a / divisor - (a % divisor < 0);
}

inline int64_t floorRemainder(int64_t a, int64_t divisor) {
  return a % divisor + (a % divisor < 0 ? divisor : 0);
}

inline Range operator+(Range a, Range b) {
  return {std::min(a.lo, b.lo) <= -kUnbounded ? -kUnbounded
                                              : saturatingAdd(a.lo, b.lo),
          std::max(a.hi, b.hi) >= kUnbounded ? kUnbounded
                                             : saturatingAdd(a.hi, b.hi)};
}

inline Range operator*(Range a, Range b) {
  auto corners = {saturatingMul(a.lo, b.lo), saturatingMul(a.lo, b.hi),
                  saturatingMul(a.hi, b.lo), saturatingMul(a.hi, b.hi)};
  return {std::min(corners), std::max(corners)};
}

} // namespace graphc

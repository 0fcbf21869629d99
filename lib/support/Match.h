// Whether two results count as the same.
#pragma once

#include "lib/support/HostTensor.h"

namespace graphc {

/// The largest relative L2 errors that match.
inline constexpr double kF32Tolerance = 1e-4;
inline constexpr double kF16Tolerance = 1e-2;

struct Comparison {
  bool matches;
  std::string details;
};

/// Shapes, integers, NaNs and infinities must be the same, and other floats
/// close in the L2 norm.
Comparison compare(const HostTensor &got, const HostTensor &want,
                   double tolerance);

} // namespace graphc

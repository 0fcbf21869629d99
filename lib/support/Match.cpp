#include "lib/support/Match.h"

#include "lib/support/Dim.h"

#include <fmt/format.h>

#include <cmath>

namespace graphc {
namespace {

Comparison compareIntegers(const HostTensor &got, const HostTensor &want) {
  int64_t count = want.elementCount(), wrong = 0;
  for (int64_t i = 0; i < count; ++i)
    wrong += got.getInteger(i) != want.getInteger(i);
  return {wrong == 0, fmt::format("{} of {} elements differ", wrong, count)};
}

/// NaNs and infinities must be the same, and the rest close in the L2 norm.
Comparison compareFloats(const HostTensor &got, const HostTensor &want,
                         double tolerance) {
  // The squares of large doubles need the wider exponent.
  long double error = 0, size = 0;
  for (int64_t i = 0, count = want.elementCount(); i < count; ++i) {
    long double a = got.getFloat(i), b = want.getFloat(i);
    if (std::isfinite(a) && std::isfinite(b)) {
      error += (a - b) * (a - b);
      size += b * b;
    } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
      return {false, fmt::format("element {} is {:.6g} and should be {:.6g}", i,
                                 double(a), double(b))};
    }
  }
  double relative = error == 0 ? 0 : double(std::sqrt(error / size));
  return {relative <= tolerance,
          fmt::format("the relative L2 error is {:.2g}, and the limit {:g}",
                      relative, tolerance)};
}

} // namespace

Comparison compare(const HostTensor &got, const HostTensor &want,
                   double tolerance) {
  if (got.shape() != want.shape())
    return {false, fmt::format("the shape is {} and should be {}",
                               pretty(toDims(got.shape())),
                               pretty(toDims(want.shape())))};
  return isFloat(want.dtype()) ? compareFloats(got, want, tolerance)
                               : compareIntegers(got, want);
}

} // namespace graphc

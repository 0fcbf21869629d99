// Quotients and roots from the device's estimate and one Newton step.
//
// The step needs the estimate's exact residual. Vulkan does not promise that
// `fma` is fused, so the factors are cut in halves whose products are exact
// either way (Dekker, 1971). What remains is the error of the step itself,
// which misrounds results that lie within about 2^-21 units of a tie.
#include "lib/scalar/FloatFunctions.h"

namespace graphc::scalar {
namespace {

/// Below this, the last bits of a product could be flushed to zero.
constexpr double kSmallest = 0x1p-78;

/// The nearest number of 12 significant bits.
Reg upperHalf(Reg x) { return fromBits((toBits(x) + 0x800) & 0xFFFFF000U); }

/// x - a * b, where the two nearly cancel.
Reg residual(Reg x, Reg a, Reg b) {
  return precisely(x.builder(), [&] {
    Reg aHigh = upperHalf(a), aLow = a - aHigh;
    Reg bHigh = upperHalf(b), bLow = b - bHigh;
    Reg product = a * b, lost = fma(aHigh, bHigh, -product);
    lost = fma(aLow, bLow, fma(aLow, bHigh, fma(aHigh, bLow, lost)));
    return x - product - lost;
  });
}

Reg corrected(Reg estimate, Reg step, Reg isInRange) {
  Reg sum = precisely(step.builder(), [&] { return estimate + step; });
  return select(isInRange & (abs(step) < kInfinity), sum, estimate);
}

} // namespace

Reg roundedQuotient(Reg x, Reg y) {
  Reg estimate = precisely(x.builder(), [&] { return x / y; });
  return corrected(estimate, residual(x, estimate, y) / y,
                   (abs(x) > kSmallest) & (abs(y) > kSmallest) &
                       (abs(estimate) > kSmallest));
}

Reg roundedSqrt(Reg x) {
  Reg estimate = sqrt(x);
  return corrected(estimate, residual(x, estimate, estimate) * 0.5 / estimate,
                   x > kSmallest);
}

} // namespace graphc::scalar

// Exponentials, logarithms and the functions that are built on them.
//
// Each list of coefficients is a minimax fit of the function, over the interval
// that its comment gives, to less than one unit in the last place.
//
// Vulkan lets the device's exponential turn NaN into a number, as SwiftShader's
// does, so NaN always takes another branch.
#include "lib/scalar/FloatFunctions.h"

#include <cmath>
#include <numbers>

namespace graphc::scalar {
namespace {

using std::numbers::ln2;

/// The high part has 15 bits, so its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e4p-1, kLn2Low = ln2 - kLn2High;

/// exp(x) - 1 for |x| <= 0.35.
Reg expm1NearZero(Reg x) {
  return fma(x * x,
             polynomial(x, {0.5, 0.166666672, 0.0416663438, 0.00833327137,
                            0.0013942048, 0.000199150163}),
             x);
}

/// atanh(x) for |x| <= 1/3.
Reg atanhNearZero(Reg x) {
  return oddSeries(x, {0.333332092, 0.200107634, 0.140009016, 0.140059963});
}

/// exp(high + low) * 2^shift, to about one unit in the last place.
Reg accurateExp(Reg high, Reg low, int shift) {
  return precisely(high.builder(), [&] {
    Reg sum = high + low;
    Reg inRange = abs(sum) < 120;
    Reg n = roundEven(select(inRange, sum, 0) * std::numbers::log2e);
    Reg rest = fma(n, -kLn2High, high) + fma(n, -kLn2Low, low);
    // 2^n may lie outside the floats, so it is applied in two halves.
    Reg exponent = toInteger(n, 32, /*isSigned=*/true) + shift;
    Reg half = signedShiftRight(exponent, 1);
    auto powerOfTwo = [](Reg e) { return fromBits((e + 127) << 23); };
    Reg result = (expm1NearZero(rest) + 1) * powerOfTwo(half) *
                 powerOfTwo(exponent - half);
    return select(inRange, result, select(sum < 0, 0, sum * kInfinity));
  });
}

/// A positive, finite number as (1 + fraction) * 2^exponent, with 1 + fraction
/// between the square roots of 1/2 and 2.
struct LogParts {
  Reg fraction, exponent;
};

LogParts splitForLog(Reg x) {
  constexpr uint32_t kRootOfHalf = 0x3f3504f3;
  Reg isSubnormal = x < 0x1p-126;
  Reg bits = toBits(select(isSubnormal, x * 0x1p24, x));
  Reg exponent = signedShiftRight(bits - kRootOfHalf, 23);
  Reg fraction = precisely(
      x.builder(), [&] { return fromBits(bits - (exponent << 23)) - 1; });
  return {fraction, toFloat(select(isSubnormal, exponent - 24, exponent), 32,
                            /*isSigned=*/true)};
}

/// log(1 + x) for -1/2 <= x <= 1.
Reg log1pNearZero(Reg x) { return atanhNearZero(x / (x + 2)) * 2; }

/// The logarithm of `x`, which has these parts.
Reg finishLog(Reg x, const LogParts &parts) {
  Reg finite = fma(parts.exponent, ln2, log1pNearZero(parts.fraction));
  Reg special = select(x == 0, -kInfinity, select(x < 0, kNan, x));
  return select((x > 0) & (x < kInfinity), finite, special);
}

/// The leading 12 bits; products of two such numbers are exact.
Reg leadingBits(Reg x) { return fromBits(toBits(x) & 0xfffff000); }

/// x^y for finite y and positive, finite x. exp magnifies the error of
/// y * log(x) up to a hundred times, so both are kept as sums of two floats.
Reg powOfPositive(Reg x, Reg y) {
  return precisely(x.builder(), [&] {
    auto [f, k] = splitForLog(x);
    // log(1 + f) is 2 atanh(s), with s = f / (2 + f) and |s| <= 0.1716.
    Reg s = f / (f + 2), sHigh = leadingBits(s), fHigh = leadingBits(f);
    Reg sLow = (f - sHigh * 2 - sHigh * fHigh - sHigh * (f - fHigh)) / (f + 2);
    s = sHigh + sLow;
    Reg square = s * s;
    Reg tail =
        fma(s * square,
            polynomial(square, {0.33333388, 0.199887797, 0.149356827}), sLow);
    Reg whole = k * kLn2High, rest = fma(k, kLn2Low, tail * 2);
    Reg logHigh = leadingBits(whole + sHigh * 2 + rest);
    Reg logLow = whole - logHigh + sHigh * 2 + rest;

    // Beyond this bound the result is 0 or infinite anyway.
    Reg bounded = select(abs(y) > 0x1p40, copySign(0x1p40, y), y);
    Reg yHigh = leadingBits(bounded);
    return accurateExp(yHigh * logHigh,
                       fma(bounded - yHigh, logHigh, bounded * logLow), 0);
  });
}

std::optional<Reg> powOfConstant(Reg x, double y) {
  if (y == 0.5)
    return select(x == -kInfinity, kInfinity, abs(sqrt(x)));
  if (y == -1)
    return 1 / x;
  if (y >= 0 && y <= 4 && y == std::floor(y))
    return multiplyOut(x, static_cast<uint64_t>(y));
  return std::nullopt;
}

/// exp(|x|) / 2, which is finite wherever sinh and cosh are.
Reg halfExp(Reg x) { return accurateExp(abs(x), x.like(0), -1); }

} // namespace

Reg expm1(Reg x) {
  return select(abs(x) < 0.35, copySign(expm1NearZero(x), x),
                accurateExp(x, x.like(0), 0) - 1);
}

Reg log(Reg x) { return finishLog(x, splitForLog(x)); }

Reg log1p(Reg x) {
  // Further from zero, rounding 1 + x does no harm.
  Reg isNear = (x > -0.5) & (x < 1), sum = x + 1;
  LogParts parts = splitForLog(sum);
  parts = {select(isNear, x, parts.fraction),
           select(isNear, 0, parts.exponent)};
  return select(abs(x) < 0x1p-25, x, finishLog(sum, parts));
}

Reg pow(Reg x, Reg y) {
  if (std::optional<double> constant = getFloatConstant(y.value()))
    if (std::optional<Reg> result = powOfConstant(x, *constant))
      return *result;

  Reg base = abs(x);
  Reg isLimit = (base == 0) | (base == kInfinity);
  Reg limit = select((base == 0) ^ (y < 0), 0, x.like(kInfinity));
  Reg magnitude = select(isLimit, limit, powOfPositive(base, y));

  Reg isWhole = floor(y) == y, half = y * 0.5;
  Reg isOdd = isWhole & (floor(half) != half);
  Reg result = select(isOdd, copySign(magnitude, x), magnitude);
  Reg isUndefined = ((x < 0) & ~isLimit & ~isWhole) | isNan(x) | isNan(y);
  return select((y == 0) | (x == 1), 1, select(isUndefined, kNan, result));
}

Reg sinh(Reg x) {
  Reg half = halfExp(x);
  // The series is for |x| <= 1.
  return select(abs(x) < 1,
                oddSeries(x, {0.166667163, 0.00833028369, 0.000203721953}),
                copySign(half - 0.25 / half, x));
}

Reg cosh(Reg x) {
  Reg half = halfExp(x);
  return half + 0.25 / half;
}

Reg tanh(Reg x) {
  Reg a = abs(x);
  // The series is for |x| <= 0.55.
  Reg near =
      oddSeries(a, {-0.333329469, 0.133207247, -0.0526718013, 0.0164375622});
  Reg far = 1 - 2 / (deviceExp2(a * (2 * std::numbers::log2e)) + 1);
  return copySign(select(a >= 0.55, far, near), x);
}

Reg asinh(Reg x) {
  Reg a = abs(x), square = a * a;
  Reg isHuge = a > 0x1p26;
  Reg logarithm =
      log1p(select(isHuge, a, a + square / (deviceSqrt(square + 1) + 1)));
  return copySign(select(isHuge, logarithm + ln2, logarithm), x);
}

Reg acosh(Reg x) {
  Reg isHuge = x > 0x1p26;
  Reg logarithm = log1p(precisely(x.builder(), [&] {
    Reg excess = x - 1;
    return select(isHuge, x, excess + deviceSqrt(excess * (x + 1)));
  }));
  return select(x < 1, kNan, select(isHuge, logarithm + ln2, logarithm));
}

Reg atanh(Reg x) {
  Reg a = abs(x);
  Reg inside = log1p(a * 2 / (1 - a)) * 0.5;
  return copySign(
      select(a < 1, inside, select(a == 1, kInfinity, x.like(kNan))), x);
}

Reg erf(Reg x) {
  // erf(x) / x in terms of x^2, for |x| <= 1.
  Reg near =
      x * polynomial(x * x, {1.12837911, -0.37612325, 0.112801798,
                             -0.0267113112, 0.00491755083, -0.00056314189});
  // log2(1 - erf(a)) for 1 <= a <= 4. Beyond, it keeps falling.
  Reg a = abs(x);
  Reg logarithm = polynomial(a, {-0.0060032499, -1.60438347, -0.95517081,
                                 -0.120289654, 0.0187487677, -0.00131861377});
  return select(a >= 1, copySign(1 - deviceExp2(logarithm), x), near);
}

Reg sigmoidOfNumber(Reg x) {
  return 1 / (deviceExp2(x * -std::numbers::log2e) + 1);
}

Reg sigmoid(Reg x) { return select(isNan(x), x, sigmoidOfNumber(x)); }

Reg softplus(Reg x) {
  return select(x < 0, 0, x) + log1pNearZero(deviceExp(-abs(x)));
}

} // namespace graphc::scalar

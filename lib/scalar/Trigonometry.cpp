// The trigonometric functions and their inverses. Vulkan's own promise only an
// absolute error of 2^-11, between -pi and pi.
//
// Each list of coefficients is a minimax fit of the function, over the interval
// that its comment gives, to less than one unit in the last place.
#include "lib/scalar/FloatFunctions.h"

#include <numbers>

namespace graphc::scalar {
namespace {

using std::numbers::pi;

/// The 96 bits of 2/pi that matter to a float with this biased exponent, which
/// is at least 120. Earlier bits would add whole turns.
Regs getWindowOfTwoOverPi(Reg exponent) {
  static constexpr uint32_t kBits[] = {0,          0xa2f9836e, 0x4e441529,
                                       0xfc2757d1, 0xf534ddc0, 0xdb629599,
                                       0x3c439041, 0xfe5163ab};
  Reg offset = exponent - 120, first = offset >> 5, shift = offset & 31;
  auto getWord = [&](unsigned position) {
    Reg word = exponent.like(kBits[position]);
    for (unsigned i = 1; i <= 4; ++i)
      word = select(first == i, kBits[position + i], word);
    return word;
  };
  Regs window;
  Reg word = getWord(0);
  for (unsigned position = 1; position <= 3; ++position) {
    Reg next = getWord(position);
    window.push_back(word << shift | next >> 1 >> (31 - shift));
    word = next;
  }
  return window;
}

/// |x| as `quadrant` * pi/2 + `angle`, give or take whole turns, with `angle`
/// at most pi/4 in size.
struct Reduced {
  Reg quadrant, angle;
};

/// Payne and Hanek's reduction: |x| * 2/pi modulo 4, in integers with 62 bits
/// after the point. It is as accurate for 1e38 as for 1.
Reduced reduce(Reg x) {
  Reg a = abs(x), bits = toBits(a);
  Reg significand = (bits & 0x7fffff) | 0x800000;
  Regs window = getWindowOfTwoOverPi(bits >> 23);
  Reg middle = significand * window[1];
  Reg low = middle + multiplyHigh(significand, window[2]);
  Reg high = significand * window[0] + multiplyHigh(significand, window[1]) +
             resize(low < middle, 32);

  Reg quadrant = (high + (1 << 29)) >> 30;
  high = high - (quadrant << 30);
  Reg sign = signedShiftRight(high, 31);
  Reg size = fma(toFloat(high ^ sign, 32), pi / 2 * 0x1p-30,
                 toFloat(low ^ sign, 32) * (pi / 2 * 0x1p-62));
  Reg angle = select(a < kInfinity, select(sign == 0, size, -size), kNan);
  Reg isSmall = a < pi / 4;
  return {select(isSmall, 0, quadrant), select(isSmall, a, angle)};
}

/// For |x| <= pi/4.
Reg sinNearZero(Reg x) {
  return oddSeries(x, {-0.166666552, 0.00833215751, -0.000195147833});
}

/// For |x| <= pi/4.
Reg cosNearZero(Reg x) {
  return polynomial(x * x,
                    {1, -0.5, 0.0416666232, -0.00138867577, 2.43898248e-05});
}

Reg sinOf(Reg quadrant, Reg angle) {
  Reg value =
      select((quadrant & 1) == 0, sinNearZero(angle), cosNearZero(angle));
  return select((quadrant & 2) == 0, value, -value);
}

/// f(x), given f(|x|) of an odd function.
Reg extendOddly(Reg value, Reg x) {
  return fromBits(toBits(value) ^ (toBits(x) & 0x80000000));
}

/// asin(|x|) if |x| <= 1/2, and otherwise acos(|x|) / 2.
Reg reducedAsin(Reg x) {
  Reg a = abs(x);
  // The series is for arguments up to 1/2.
  return oddSeries(
      select(a <= 0.5, a, sqrt((1 - a) * 0.5)),
      {0.166667521, 0.0749529749, 0.0454703756, 0.0241795257, 0.0421662852});
}

} // namespace

Reg sin(Reg x) {
  auto [quadrant, angle] = reduce(x);
  return extendOddly(sinOf(quadrant, angle), x);
}

Reg cos(Reg x) {
  auto [quadrant, angle] = reduce(x);
  return sinOf(quadrant + 1, angle);
}

Reg tan(Reg x) {
  auto [quadrant, angle] = reduce(x);
  Reg sine = sinNearZero(angle), cosine = cosNearZero(angle);
  Reg isEven = (quadrant & 1) == 0;
  Reg numerator = select(isEven, sine, -cosine);
  return extendOddly(numerator / select(isEven, cosine, sine), x);
}

Reg asin(Reg x) {
  Reg reduced = reducedAsin(x);
  return copySign(select(abs(x) <= 0.5, reduced, fma(reduced, -2, pi / 2)), x);
}

Reg acos(Reg x) {
  Reg reduced = reducedAsin(x);
  Reg outer = select(x < 0, fma(reduced, -2, pi), reduced * 2);
  return select(abs(x) <= 0.5, pi / 2 - copySign(reduced, x), outer);
}

Reg atan(Reg x) {
  Reg a = abs(x), isSteep = a > 1;
  // The series is for arguments up to 1.
  Reg reduced =
      oddSeries(select(isSteep, 1 / a, a),
                {-0.333331525, 0.199937731, -0.142110527, 0.106659934,
                 -0.0755218938, 0.0432115644, -0.0163677447, 0.00292064599});
  return copySign(select(isSteep, pi / 2 - reduced, reduced), x);
}

} // namespace graphc::scalar

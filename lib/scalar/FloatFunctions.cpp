// The functions that need no approximation of their own.
#include "lib/scalar/FloatFunctions.h"

#include "lib/scalar/Loops.h"

namespace graphc::scalar {

Reg polynomial(Reg x, llvm::ArrayRef<double> coefficients) {
  Reg sum = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

Reg oddSeries(Reg x, llvm::ArrayRef<double> coefficients) {
  Reg square = x * x;
  return fma(x, square * polynomial(square, coefficients), x);
}

Reg multiplyOut(Reg x, uint64_t exponent) {
  if (exponent <= 1)
    return exponent ? x : x.like(1);
  Reg even = multiplyOut(x * x, exponent / 2);
  return exponent % 2 ? even * x : even;
}

Reg trunc(Reg x) { return select(x < 0, ceil(x), floor(x)); }

Reg sqrt(Reg x) { return select(x < 0, kNan, deviceSqrt(x)); }

Reg rsqrt(Reg x) {
  return select(x > 0, deviceRsqrt(x),
                select(x == 0, copySign(kInfinity, x), kNan));
}

// The remainder is exact, so it is taken of the significands as integers. The
// dividend's is shifted left by the difference of the exponents, as many bits
// at a time as the integer has to spare.
Reg fmod(Reg x, Reg y) {
  unsigned width = x.width(), fractionBits = width == 64 ? 52 : 23;
  unsigned spareBits = width - fractionBits - 1;
  uint64_t unit = uint64_t(1) << fractionBits;
  struct Parts {
    Reg significand, exponent;
  };
  auto decompose = [&](Reg bits) -> Parts {
    Reg isSubnormal = bits < unit;
    return {select(isSubnormal, bits, (bits & (unit - 1)) | unit),
            select(isSubnormal, 1, resize(bits >> fractionBits, 32))};
  };
  uint64_t allButSign = (uint64_t(1) << (width - 1)) - 1;
  Reg xBits = toBits(x) & allButSign, yBits = toBits(y) & allButSign;
  Parts dividend = decompose(xBits), divisor = decompose(yBits);
  Reg isValid = (abs(x) < kInfinity) & (abs(y) > 0);
  Reg isSmaller = xBits < yBits;

  Reg modulus = select(yBits == 0, 1, divisor.significand);
  Reg gap =
      select(isValid & ~isSmaller, dividend.exponent - divisor.exponent, 0);
  Reg rest = repeat((gap + (spareBits - 1)) / spareBits,
                    {dividend.significand % modulus},
                    [&](Reg i, const Regs &state) -> Regs {
                      Reg left = gap - i * spareBits;
                      Reg count = select(left < spareBits, left, spareBits);
                      return {(state[0] << resize(count, width)) % modulus};
                    })[0];
  rest.value().getDefiningOp()->setAttr(
      kMostStepsAttr, x.builder().getI64IntegerAttr(mostRemainderSteps(width)));

  Reg scale = fromBits(resize(divisor.exponent, width) << fractionBits);
  Reg magnitude = precisely(x.builder(), [&] {
    return toFloat(rest, width) * (1.0 / double(unit)) * scale;
  });
  return select(isValid, select(isSmaller, x, copySign(magnitude, x)), kNan);
}

} // namespace graphc::scalar

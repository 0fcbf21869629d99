#include "passes/kernel/WideIntegers.h"

#include "lib/scalar/Loops.h"

namespace graphc::wide {
namespace {

using scalar::Regs;

WordPair negateIf(Reg condition, WordPair a) {
  return select(condition, subtract({0, 0}, a), a);
}

Reg isNegative(WordPair a) { return signedLess(a.high, 0); }

WordPair getMagnitude(WordPair a) { return negateIf(isNegative(a), a); }

/// Long division, a bit at a time, unless both numbers fit in a word.
Division divideUnsigned(WordPair a, WordPair b) {
  Reg zero = a.low.like(0), isNarrow = (a.high | b.high) == 0;
  auto doubled = [](WordPair x, Reg newBit) -> WordPair {
    return {x.low << 1 | newBit, x.high << 1 | x.low >> 31};
  };
  // The dividend's bits leave at the top as the quotient's enter below.
  Regs end =
      repeat(scalar::select(isNarrow, zero, scalar::kDivisionSteps),
             {a.low, a.high, zero, zero}, [&](Reg, const Regs &state) -> Regs {
               WordPair bits{state[0], state[1]};
               WordPair rest = doubled({state[2], state[3]}, bits.high >> 31);
               Reg fits = ~isLess(rest, b, /*isSigned=*/false);
               bits = doubled(bits, resize(fits, 32));
               rest = select(fits, subtract(rest, b), rest);
               return {bits.low, bits.high, rest.low, rest.high};
             });
  Reg divisor = scalar::select(b.low == 0, 1, b.low);
  return {select(isNarrow, {a.low / divisor, zero}, {end[0], end[1]}),
          select(isNarrow, {a.low % divisor, zero}, {end[2], end[3]})};
}

/// Converts the leading 32 bits, the last of which also stands for the rest.
Reg toSingle(WordPair a) {
  Reg lost = 32 - countLeadingZeros(a.high);
  Reg leading = shiftRight(a, lost, /*isSigned=*/false).low;
  Reg isInexact = (lost != 0) & ((a.low << ((32 - lost) & 31)) != 0);
  return scalar::toFloat(leading | resize(isInexact, 32), 32) *
         fromBits((lost + 127) << 23);
}

} // namespace

WordPair select(Reg condition, WordPair onTrue, WordPair onFalse) {
  return {scalar::select(condition, onTrue.low, onFalse.low),
          scalar::select(condition, onTrue.high, onFalse.high)};
}

WordPair add(WordPair a, WordPair b) {
  Reg low = a.low + b.low;
  return {low, a.high + b.high + resize(low < a.low, 32)};
}

WordPair subtract(WordPair a, WordPair b) {
  return {a.low - b.low, a.high - b.high - resize(a.low < b.low, 32)};
}

WordPair multiply(WordPair a, WordPair b) {
  return {a.low * b.low,
          multiplyHigh(a.low, b.low) + a.low * b.high + a.high * b.low};
}

Division divide(WordPair a, WordPair b, bool isSigned) {
  if (!isSigned)
    return divideUnsigned(a, b);
  auto [quotient, remainder] = divideUnsigned(getMagnitude(a), getMagnitude(b));
  return {negateIf(isNegative(a) ^ isNegative(b), quotient),
          negateIf(isNegative(a), remainder)};
}

// The bits that cross between the words move in two steps, because one shift
// by 32 is undefined.
WordPair shiftLeft(WordPair a, Reg count) {
  Reg bits = count & 31, low = a.low << bits;
  Reg high = a.high << bits | a.low >> 1 >> (31 - bits);
  return select(count < 32, {low, high}, {0, low});
}

WordPair shiftRight(WordPair a, Reg count, bool isSigned) {
  Reg bits = count & 31;
  Reg low = a.low >> bits | a.high << 1 << (31 - bits);
  Reg high = isSigned ? signedShiftRight(a.high, bits) : a.high >> bits;
  Reg fill = isSigned ? signedShiftRight(a.high, 31) : 0;
  return select(count < 32, {low, high}, {high, fill});
}

Reg isEqual(WordPair a, WordPair b) {
  return (a.low == b.low) & (a.high == b.high);
}

Reg isLess(WordPair a, WordPair b, bool isSigned) {
  Reg byHigh = isSigned ? signedLess(a.high, b.high) : a.high < b.high;
  return byHigh | ((a.high == b.high) & (a.low < b.low));
}

Reg toFloat(WordPair a, unsigned width, bool isSigned) {
  if (width == 64)
    return fma(scalar::toFloat(a.high, 64, isSigned), 0x1p32,
               scalar::toFloat(a.low, 64));
  if (!isSigned)
    return toSingle(a);
  Reg magnitude = toSingle(getMagnitude(a));
  return scalar::select(isNegative(a), -magnitude, magnitude);
}

WordPair fromFloat(Reg x) {
  Reg size = abs(x), high = floor(size * 0x1p-32);
  return negateIf(
      x < 0, {toInteger(fma(high, -0x1p32, size), 32), toInteger(high, 32)});
}

} // namespace graphc::wide

// Conversions between element types.
#include "lib/scalar/FloatFunctions.h"
#include "lib/scalar/Formats.h"
#include "lib/scalar/ScalarOps.h"

#include <cmath>

namespace graphc::scalar {
namespace {

unsigned getRegisterWidth(DType dtype) {
  return std::max(bitWidth(dtype), 32u);
}

// A conversion to a 16-bit float goes through f32, and rounding twice can miss
// the nearest value. It cannot if the first step rounds to odd: it truncates,
// and sets the last bit if anything was lost.

Reg roundDoubleToOdd(Reg x) {
  return precisely(x.builder(), [&] {
    Reg nearest = toFloat(x, 32);
    Reg size = abs(x), nearestSize = abs(toFloat(nearest, 64));
    Reg bits = toBits(nearest);
    Reg odd = select(nearestSize > size, bits - 1, bits) | 1;
    return select((nearestSize == size) | isNan(x), nearest, fromBits(odd));
  });
}

/// Keeps between 16 and 24 leading bits, which f32 holds exactly.
Reg roundIntegerToOdd(Reg x, bool isSigned) {
  Reg magnitude = isSigned ? signedAbs(x) : x, kept = magnitude;
  for (unsigned lost = 8; lost + 24 <= x.width(); lost += 8) {
    uint64_t lostBits = (uint64_t(1) << lost) - 1;
    Reg odd = (magnitude | ((magnitude & lostBits) + lostBits)) & ~lostBits;
    kept = select((magnitude >> (lost + 16)) != 0, odd, kept);
  }
  Reg result = toFloat(kept, 32);
  return isSigned ? select(signedLess(x, 0), -result, result) : result;
}

Reg castToFloat(Reg x, DType from, DType to) {
  bool isSigned = isSignedInteger(from);
  // Otherwise a driver may cancel it against a later widening.
  if (from == DType::F64 && to == DType::F32)
    return precisely(x.builder(), [&] { return toFloat(x, 32); });
  if (byteSize(to) >= 4 || byteSize(from) == 1)
    return toFloat(x, getRegisterWidth(to), isSigned);
  if (from == DType::F64)
    return roundToStorage(roundDoubleToOdd(x), to);
  // An integer that f32 cannot hold is infinite in f16 anyway.
  if (to == DType::BF16 && isInteger(from) && byteSize(from) >= 4)
    return roundToStorage(roundIntegerToOdd(x, isSigned), to);
  return roundToStorage(toFloat(x, 32, isSigned), to);
}

Reg saturateToInteger(Reg x, DType to) {
  bool isSigned = isSignedInteger(to);
  unsigned valueBits = bitWidth(to) - isSigned;
  uint64_t greatest = UINT64_MAX >> (64 - valueBits);
  double limit = std::ldexp(1, valueBits), least = isSigned ? -limit : 0;
  Reg inRange = (x > least) & (x < limit);
  Reg result = toInteger(select(inRange, x, 0), getRegisterWidth(to), isSigned);
  if (isSigned)
    result = select(x <= least, ~greatest, result);
  return select(x >= limit, greatest, result);
}

Reg cast(Reg x, DType from, DType to) {
  if (to == DType::Bool)
    return from == DType::Bool ? x : x != 0;
  if (isFloat(to))
    return castToFloat(x, from, to);
  if (isFloat(from))
    return saturateToInteger(x, to);
  return wrap(resize(x, getRegisterWidth(to), isSignedInteger(from)), to);
}

} // namespace

mlir::Value emitCast(Builder &b, DType from, DType to, mlir::Value input) {
  return cast({b, input}, from, to).value();
}

} // namespace graphc::scalar

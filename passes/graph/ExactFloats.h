// f32 arithmetic whose last bit is the same on every device, for results that
// are then rounded to a position. Operands and results are normal numbers or 0.
#pragma once

#include "passes/graph/Formula.h"

namespace graphc::graph {

/// A correctly rounded result, and nearly all that the rounding lost.
struct Rounded {
  Formula value, lost;
};

/// A driver may join a product with the next operation and round only once. It
/// cannot do so across a maximum.
inline Formula exactProduct(Formula a, Formula b) {
  return (a * b).apply(BinaryKind::Max, a.number(-0x1p120));
}

/// Knuth's two-sum. Kernels keep the order of sums of sums.
inline Rounded exactSum(Formula a, Formula b) {
  Formula sum = a + b, fromB = sum - a, fromA = sum - fromB;
  Formula lostOfA = a - fromA, lostOfB = b - fromB;
  return {sum, lostOfA + lostOfB};
}

/// A device's quotient can be one unit off very near a tie. The remainder of
/// the 24-bit significands tells, and is small enough for i32 to get it right
/// although its terms wrap around.
inline Rounded exactQuotient(GraphBuilder &builder, Formula a, Formula b) {
  using enum BinaryKind;
  constexpr int kFractionBits = 23, kBias = 127, kOne = 1 << kFractionBits;
  struct Parts {
    Formula bits, exponent, significand;
  };
  auto split = [&](Formula x) {
    Formula bits(builder, builder.bitcast(x, DType::I32));
    Formula high = bits.apply(ShiftRight, bits.number(kFractionBits));
    Formula exponent = high.apply(And, bits.number(255));
    return Parts{bits, exponent, bits.apply(And, bits.number(kOne - 1)) + kOne};
  };
  Formula estimate = a / b;
  Parts x = split(a), y = split(b), q = split(estimate);
  Formula shift =
      x.exponent - y.exponent - q.exponent + (kBias + kFractionBits);
  Formula product = q.significand * y.significand;
  Formula rest = x.significand.apply(ShiftLeft, shift) - product;
  Formula up =
      (rest * 2).compare(CompareKind::Gt, y.significand).to(DType::I32);
  Formula down =
      (rest * -2).compare(CompareKind::Gt, y.significand).to(DType::I32);
  Formula step = up - down;
  Formula value(builder, builder.bitcast(q.bits + step, DType::F32));
  value = a.compare(CompareKind::Eq, a.number(0)).select(a, value);

  Formula units = (rest - step * y.significand).to(DType::F32);
  units = units / y.significand.to(DType::F32);
  Formula unit = estimate / q.significand.to(DType::F32);
  return {value, exactProduct(units, unit)};
}

} // namespace graphc::graph

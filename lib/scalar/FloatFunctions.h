// C's functions of floats, from the little that Vulkan defines exactly.
//
// Results are within a few units in the last place, also near zero, and follow
// C at zero, infinity and NaN. `exp` and what is built on it (`sigmoid` and
// `softplus`) use the device's instruction, whose error grows to about |x|
// units. Devices may treat subnormal numbers as zero.
#pragma once

#include "lib/scalar/Register.h"

#include <limits>

namespace graphc::scalar {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// `coefficients` start with the constant term.
Reg polynomial(Reg x, llvm::ArrayRef<double> coefficients);
/// x + x^3 * polynomial(x^2).
Reg oddSeries(Reg x, llvm::ArrayRef<double> coefficients);

/// These take f32 and f64.
Reg trunc(Reg x);
Reg sqrt(Reg x);
Reg rsqrt(Reg x);
Reg fmod(Reg x, Reg y);

/// The rest take f32. These two are rounded as IEEE 754 has it, where a
/// device's own may be 2.5 units off, and so put 49 / 49 on the wrong side of a
/// `floor`.
Reg roundedQuotient(Reg x, Reg y);
Reg roundedSqrt(Reg x);

Reg expm1(Reg x);
Reg log(Reg x);
Reg log1p(Reg x);
Reg pow(Reg x, Reg y);
Reg sinh(Reg x);
Reg cosh(Reg x);
Reg tanh(Reg x);
Reg asinh(Reg x);
Reg acosh(Reg x);
Reg atanh(Reg x);
Reg erf(Reg x);
Reg sigmoid(Reg x);
/// The same, but it may turn NaN into a number.
Reg sigmoidOfNumber(Reg x);
Reg softplus(Reg x);

Reg sin(Reg x);
Reg cos(Reg x);
Reg tan(Reg x);
Reg asin(Reg x);
Reg acos(Reg x);
Reg atan(Reg x);

/// `x` to the power `exponent`, by multiplications. It takes integers too.
Reg multiplyOut(Reg x, uint64_t exponent);

} // namespace graphc::scalar

// How a register stays within the values of a narrower type.
#pragma once

#include "graphc/dtype.hpp"
#include "lib/scalar/Register.h"

namespace graphc::scalar {

constexpr unsigned bitWidth(DType dtype) { return byteSize(dtype) * 8; }

/// Wraps an integer around into the range of `dtype`.
Reg wrap(Reg x, DType dtype);

/// Rounds an f32 to the nearest f16 or bf16, in a form that `pack` sees
/// through.
Reg roundToStorage(Reg x, DType dtype);

} // namespace graphc::scalar

// Kernels compute positions in 32 bits. Sums and products may wrap around on
// the way, but a division or a comparison needs its operands whole.
//
// The limits on tensors and axes see to that for the operands that an emitter
// writes. Whatever rewrites an operand must ask whether the new one fits too.
#pragma once

#include "lib/support/Dim.h"

#include "llvm/Support/MathExtras.h"

namespace graphc {

/// Whether every value of `dim` is known to fit a signed 32-bit register.
inline bool fitsWord(const Dim &dim) {
  auto [lo, hi] = dim.range();
  return llvm::isInt<32>(lo) && llvm::isInt<32>(hi);
}

} // namespace graphc

// Each step of arithmetic can double or square the size of an expression, so
// whoever does what a file says asks these first.
#pragma once

#include "lib/support/Dim.h"

namespace graphc {

/// Of divisions, remainders, minima and maxima, since whatever walks an
/// expression recurses.
inline constexpr int kDeepestExtent = 256;

/// Whether `dim` is short enough to print and to compute with.
bool isTractable(const Dim &dim);

/// Whether all are, and their product has few enough terms to be formed.
bool canMultiply(llvm::ArrayRef<Dim> dims);

} // namespace graphc

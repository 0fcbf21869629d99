// Positions in row-major tensors, as expressions.
#pragma once

#include "lib/support/Dim.h"

namespace graphc {

/// One expression for each axis of a tensor.
using Index = Dims;

/// The offset of `index` in a row-major tensor of `shape`. Divisions and
/// remainders that `delinearize` made are joined again.
Dim linearize(llvm::ArrayRef<Dim> index, llvm::ArrayRef<Dim> shape);

/// The index at `offset`, which must lie inside the tensor.
Index delinearize(const Dim &offset, llvm::ArrayRef<Dim> shape);

/// Where the element at `index` of a tensor of shape `from` lies once the
/// tensor is reshaped to `to`.
Index reshapeIndex(llvm::ArrayRef<Dim> index, llvm::ArrayRef<Dim> from,
                   llvm::ArrayRef<Dim> to);

/// An index of fresh variables `<prefix>0`, `<prefix>1`, ... covering `shape`.
Index genericIndex(llvm::ArrayRef<Dim> shape, llvm::StringRef prefix = "%i");

} // namespace graphc

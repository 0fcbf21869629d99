// Einstein summation as transposes, sums and matrix products.
#pragma once

#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

/// As NumPy's. The operands are contracted from left to right.
Tensor einsum(llvm::StringRef equation, ArrayRef<Tensor> operands);

} // namespace graphc::onnx

// Einstein summation as transposes, sums and matrix products.
#pragma once

#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

/// A character for each axis. Those of an ellipsis are 1, 2, ... from its end,
/// so that they line up as broadcasting needs.
using Labels = std::string;

struct Equation {
  std::vector<Labels> operands;
  Labels result;
};

/// Refuses an equation that does not fit the ranks of `shapes`.
Equation parseEquation(llvm::StringRef equation, ArrayRef<Dims> shapes);

/// As NumPy's. The operands are contracted from left to right.
Tensor einsum(llvm::StringRef equation, ArrayRef<Tensor> operands);

} // namespace graphc::onnx

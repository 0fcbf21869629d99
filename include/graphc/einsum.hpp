// Einstein summation.
#pragma once

#include "graphc/tensor.hpp"

#include <string>

namespace graphc {

/// As NumPy's: `einsum("bij,bjk->bik", {a, b})`. The operands are contracted
/// from left to right, each pair by one matrix product.
GRAPHC_EXPORT Tensor einsum(const std::string &equation,
                            std::vector<Tensor> operands);

} // namespace graphc

// Inputs for when only the time matters, or only agreement.
#pragma once

#include "lib/support/HostTensor.h"

#include <random>

namespace graphc {

/// Floats lie in `low`..`high`. Integers are 0 or 1, which suits indices and
/// masks.
inline HostTensor randomTensor(DType dtype, llvm::ArrayRef<int64_t> shape,
                               std::mt19937 &random, float low = -1,
                               float high = 1) {
  HostTensor tensor(dtype, shape);
  std::uniform_real_distribution<float> uniform(low, high);
  for (int64_t i = 0, count = tensor.elementCount(); i < count; ++i)
    tensor.setFloat(i, isFloat(dtype) ? uniform(random) : float(random() % 2));
  return tensor;
}

} // namespace graphc

// Changes the element type of a host tensor.
#pragma once

#include "lib/support/HostTensor.h"

namespace graphc {

/// The same values as `dtype`, which is a float type or holds them exactly.
inline HostTensor convert(const HostTensor &tensor, DType dtype) {
  if (tensor.dtype() == dtype)
    return tensor;
  HostTensor result(dtype, tensor.shape());
  for (int64_t i = 0, count = tensor.elementCount(); i < count; ++i)
    result.setFloat(i, tensor.getFloat(i));
  return result;
}

} // namespace graphc

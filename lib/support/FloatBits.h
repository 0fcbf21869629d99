// The value that the bits of a float element stand for.
#pragma once

#include "graphc/dtype.hpp"
#include "lib/support/Half.h"

namespace graphc {

/// `dtype` is a float type, whose element is in the low bytes of `bits`.
inline double floatFromBits(DType dtype, uint64_t bits) {
  switch (dtype) {
  case DType::F16:
    return halfToFloat(uint16_t(bits));
  case DType::BF16:
    return bfloatToFloat(uint16_t(bits));
  case DType::F32:
    return std::bit_cast<float>(uint32_t(bits));
  default:
    return std::bit_cast<double>(bits);
  }
}

} // namespace graphc

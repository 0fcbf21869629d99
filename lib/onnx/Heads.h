// The two layouts of attention's operands.
#pragma once

#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

/// [B, T, H * D] as [B, H, T, D].
inline Tensor splitHeads(const Tensor &x, int64_t heads) {
  return moveAxis(splitAxis(x, 2, {heads, floorDiv(x.dim(2), heads)}), 2, 1);
}

inline Tensor mergeHeads(const Tensor &x) {
  return mergeAxes(moveAxis(x, 1, 2), 2, 4);
}

} // namespace graphc::onnx

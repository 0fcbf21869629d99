// Bounds on the elements of a tensor, from the ops that compute it.
#pragma once

#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

/// The range of an integer tensor's elements, with `kUnbounded` or its negative
/// at an end that is not known. It ignores overflow and NaN, so whoever relies
/// on it checks it when the program runs.
Range boundsOf(const Tensor &integers);

} // namespace graphc::onnx

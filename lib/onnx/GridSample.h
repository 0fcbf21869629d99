// Reads images at the points of a grid.
#pragma once

#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

enum class Filter { Linear, Nearest, Cubic };
enum class Border { Zeros, Clamp, Reflect, ReflectAtCentres };

/// As ONNX's GridSample. `corners` makes a reflection one at the centres.
Tensor gridSample(const Tensor &x, Tensor grid, Filter filter, Border border,
                  bool corners);

} // namespace graphc::onnx

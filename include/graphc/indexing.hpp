// Operations that choose elements by position, by rank or by coordinates. A
// negative index counts from the end; one still out of range is clamped by a
// read, and dropped by a write.
#pragma once

#include "graphc/nn.hpp"

namespace graphc {

/// The matrices in the last two axes, with zeros above or below a diagonal.
/// Diagonal 0 is the main one, and positive ones lie above it.
GRAPHC_EXPORT Tensor tril(Tensor x, std::int64_t diagonal = 0);
GRAPHC_EXPORT Tensor triu(Tensor x, std::int64_t diagonal = 0);

/// A new last axis of `classes` elements, with a one at each label. A label
/// that is negative or too large gives only zeros.
GRAPHC_EXPORT Tensor oneHot(Tensor labels, std::int64_t classes,
                            DType dtype = DType::F32);

struct TopK {
  Tensor values;
  /// As i32.
  Tensor indices;
};

/// The `k` largest or smallest elements, the most extreme first. NaN is larger
/// than any number, and of equal elements the first comes first.
GRAPHC_EXPORT TopK topK(Tensor x, std::int64_t k, std::int64_t axis = -1,
                        bool largest = true);

/// `x` with `updates` at the positions that `takeAlongAxis` would read.
GRAPHC_EXPORT Tensor scatterAlongAxis(Tensor x, Tensor indices, Tensor updates,
                                      std::int64_t axis,
                                      ScatterMode mode = ScatterMode::Replace);

/// The last axis of `coordinates` holds positions along as many leading axes of
/// `x`, and its other axes take their place.
GRAPHC_EXPORT Tensor takeAt(Tensor x, Tensor coordinates);
/// `x` with `updates` at the positions that `takeAt` would read.
GRAPHC_EXPORT Tensor scatterAt(Tensor x, Tensor coordinates, Tensor updates,
                               ScatterMode mode = ScatterMode::Replace);

struct GridSampleOptions {
  Interpolation mode = Interpolation::Linear;
  /// What lies outside: zeros for `Constant`, or `Edge` or `Reflect`.
  PadMode border = PadMode::Constant;
  /// -1 and 1 are the centres of the outer pixels, not their outer edges.
  bool alignCorners = false;
};

/// Reads `x`, [N, C, spatial...], at the points of `grid`, [N, points..., one
/// coordinate for each spatial axis], as PyTorch's `grid_sample` does: the
/// coordinates run from -1 to 1, and that of the last axis comes first.
GRAPHC_EXPORT Tensor gridSample(Tensor x, Tensor grid,
                                const GridSampleOptions &options = {});

} // namespace graphc

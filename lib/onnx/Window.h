// The sliding windows of convolutions and pools.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

/// Each list has an entry for each spatial axis.
struct Window {
  enum class AutoPad { NotSet, Valid, SameUpper, SameLower };

  /// Reads `strides`, `dilations`, `pads` and `auto_pad`.
  Window(const Node &node, ArrayRef<int64_t> taps);
  /// The window of `filter`, [O, C, taps...], for the image `x`.
  static Window ofFilter(const Node &node, const Tensor &x,
                         const Tensor &filter);

  int64_t rank() const { return taps.size(); }
  bool isSame() const { return autoPad >= AutoPad::SameUpper; }
  /// The distance from the first tap to the last, both included.
  Dim span(int64_t axis) const {
    return Dim(taps[axis] - 1) * dilations[axis] + 1;
  }
  /// Pads an axis by `total`. An odd element goes to the end that `auto_pad`
  /// says.
  void sharePadding(int64_t axis, const Dim &total);
  /// Settles the padding for spatial `extents`, and gives those of the result.
  Dims slideOver(GraphBuilder &builder, ArrayRef<Dim> extents,
                 bool ceilMode = false);

  Ints taps, strides, dilations;
  Dims low, high;
  AutoPad autoPad;
};

/// The extents after N and C.
Dims spatialExtents(const Tensor &image);

/// The convolution that the node's attributes describe, without a bias.
Tensor convolve(const Node &node, const Tensor &x, const Tensor &filter);

/// A vector with an element for each channel, shaped to broadcast over `image`.
Tensor perChannel(const Tensor &vector, const Tensor &image, const char *what);

} // namespace graphc::onnx

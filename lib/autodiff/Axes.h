// Moves along one axis, from which adjoints are composed. None stores anything:
// they are views and padding, which the reading kernel turns into indices.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

/// `x` with `count` axes from `axis` on reshaped to `extents`.
mlir::Value reshapeAxes(GraphBuilder &g, mlir::Value x, int64_t axis,
                        int64_t count, llvm::ArrayRef<Dim> extents);
/// `x` with axes of extent 1 around it, so that its first is `axis` of `rank`.
mlir::Value alongAxis(GraphBuilder &g, mlir::Value x, int64_t axis,
                      int64_t rank);
mlir::Value flip(GraphBuilder &g, mlir::Value x, int64_t axis);

/// An axis of `extent` in which `x` starts at `offset`. What falls outside is
/// dropped, and what is not covered is `fill`.
mlir::Value place(GraphBuilder &g, mlir::Value x, int64_t axis,
                  const Dim &offset, const Dim &extent, double fill = 0);
/// Follows each element with `step` - 1 zeros.
mlir::Value spread(GraphBuilder &g, mlir::Value x, int64_t axis, int64_t step);

/// Each element `times` in a row.
mlir::Value repeat(GraphBuilder &g, mlir::Value x, int64_t axis, int64_t times);

/// Tap `t` of window `i` lies at `i * stride + t * dilation - low`.
struct Windows {
  Dim count;
  int64_t taps, stride, dilation;
  Dim low;

  /// The most windows that span one position.
  int64_t pieces() const { return (taps - 1) * dilation / stride + 1; }
  /// From the first tap of the first window to the last of the last.
  Dim reach() const { return (count - 1) * stride + (taps - 1) * dilation + 1; }
};

/// Turns `axis` into windows and taps. A tap outside reads `fill`.
mlir::Value unfold(GraphBuilder &g, mlir::Value x, int64_t axis,
                   const Windows &windows, double fill = 0);
/// The adjoint of `unfold`: each of `extent` positions sums the taps on it.
mlir::Value overlapAdd(GraphBuilder &g, mlir::Value x, int64_t axis,
                       const Windows &windows, const Dim &extent);

} // namespace graphc::graph

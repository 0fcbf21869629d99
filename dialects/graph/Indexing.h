// Compositions of gather, scatter, sort and scan that every frontend needs.
//
// They report errors and pass null values on as GraphBuilder's methods do. Axes
// are not negative. Indices are signed integers, and a negative one counts from
// the end; one still out of range is clamped by a gather, and dropped by a
// scatter.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

/// The element at each place of `indices`, but at that index along `axis`. The
/// ranks are equal, and on the other axes `indices` is no larger than `input`.
mlir::Value takeAlongAxis(GraphBuilder &g, mlir::Value input,
                          mlir::Value indices, int64_t axis);
/// Updates what `takeAlongAxis` would take.
mlir::Value scatterElements(GraphBuilder &g, ScatterKind kind,
                            mlir::Value input, mlir::Value indices,
                            mlir::Value updates, int64_t axis);

/// The last axis of `indices` holds positions along as many axes of `input`,
/// which follow the `batchAxes` that the two share.
mlir::Value gatherND(GraphBuilder &g, mlir::Value input, mlir::Value indices,
                     int64_t batchAxes = 0);
/// Updates what `gatherND` would take.
mlir::Value scatterND(GraphBuilder &g, ScatterKind kind, mlir::Value input,
                      mlir::Value indices, mlir::Value updates);

struct TopK {
  mlir::Value values;
  /// As i32.
  mlir::Value positions;
};

/// The `k` largest or smallest elements along `axis`, the most extreme first.
/// NaN is larger than any number, and of equal elements the first comes first.
TopK topK(GraphBuilder &g, mlir::Value input, int64_t axis, const Dim &k,
          bool largest);

/// A scan that may leave out each element itself, and may run from the end.
mlir::Value cumulate(GraphBuilder &g, ReduceKind kind, mlir::Value input,
                     int64_t axis, bool exclusive = false,
                     bool reverse = false);

/// A position as i32, and whether its index was in range. If not, the position
/// is arbitrary.
struct Position {
  mlir::Value value, isInside;
};

/// What `index` names along an axis of `extent`.
Position toPosition(GraphBuilder &g, mlir::Value index, const Dim &extent);

/// The scalar that leaves any other unchanged under `kind`.
HostTensor identityOf(ReduceKind kind, DType dtype);
/// What a scatter combines its updates by; nothing for `replace`.
std::optional<ReduceKind> reductionOf(ScatterKind kind);
/// The function that combines two elements. A mean is a sum here.
BinaryKind combinerOf(ReduceKind kind);

} // namespace graphc::graph

// Each op's loops, on tensors whose extents are known. Private to the library.
#pragma once

#include "dialects/graph/GraphOps.h"
#include "lib/reference/Elementwise.h"

namespace graphc::reference {

using Extents = llvm::SmallVector<int64_t>;
using Ints = llvm::ArrayRef<int64_t>;

inline int64_t countOf(Ints shape) { return llvm::product_of(shape); }

/// A shape seen as [outer, extent, inner] around one axis.
struct AroundAxis {
  AroundAxis(Ints shape, int64_t axis)
      : outer(countOf(shape.take_front(axis))), extent(shape[axis]),
        inner(countOf(shape.drop_front(axis + 1))) {}
  /// Where `position` lies in one of the `outer * inner` rows along the axis.
  int64_t offset(int64_t row, int64_t position) const {
    return (row / inner * extent + position) * inner + row % inner;
  }
  int64_t outer, extent, inner;
};

/// Steps `index` through `shape` in row-major order; false after the last.
inline bool advance(llvm::MutableArrayRef<int64_t> index, Ints shape) {
  for (size_t axis = index.size(); axis-- > 0; index[axis] = 0)
    if (++index[axis] < shape[axis])
      return true;
  return false;
}

// Movement.cpp
HostTensor transpose(const HostTensor &input, Ints order);
HostTensor broadcast(const HostTensor &input, Ints shape);
llvm::Expected<HostTensor> slice(const HostTensor &input, Ints starts,
                                 Ints sizes, Ints steps);
HostTensor pad(graph::PadMode mode, const HostTensor &input,
               const HostTensor &value, Ints low, Ints shape);
HostTensor concat(llvm::ArrayRef<HostTensor> inputs, int64_t axis, Ints shape);
/// The result keeps the input's rank: `axis` runs over all of `indices`.
HostTensor gather(const HostTensor &input, Ints indices, int64_t axis);

// Order.cpp
HostTensor sort(const HostTensor &input, int64_t axis, bool descending,
                int64_t run);
HostTensor mergeRuns(const HostTensor &keys, const HostTensor &order,
                     int64_t axis, int64_t run);
HostTensor search(const HostTensor &sorted, const HostTensor &values);

/// Where the taps of a pool or a convolution fall.
struct Window {
  Ints strides, dilations, low, high;
  int64_t position(size_t axis, int64_t index, int64_t tap) const {
    return index * strides[axis] + tap * dilations[axis] - low[axis];
  }
};

// Reductions.cpp
HostTensor reduce(graph::ReduceKind kind, const HostTensor &input, Ints axes,
                  Ints shape);
HostTensor argReduce(graph::ReduceKind kind, const HostTensor &input,
                     int64_t axis, bool last, Ints shape);
/// `segments` may be empty.
HostTensor scan(graph::ReduceKind kind, const HostTensor &input, Ints segments,
                int64_t axis);
HostTensor scatter(graph::ScatterKind kind, const HostTensor &input,
                   Ints indices, const HostTensor &updates, int64_t axis);
HostTensor pool(graph::PoolKind kind, const HostTensor &input, Ints taps,
                const Window &window, Ints shape);
HostTensor softmax(const HostTensor &input, Ints axes, bool log);
HostTensor normalize(const HostTensor &input, Ints axes, double epsilon,
                     bool rms);

// Contractions.cpp
struct Convolution {
  Window window;
  int64_t groups;
  bool channelsLast;
  bool transposed;
};
HostTensor matmul(const HostTensor &lhs, const HostTensor &rhs, Ints shape);
HostTensor convolve(const Convolution &conv, const HostTensor &input,
                    const HostTensor &filter, Ints shape);

// Attention.cpp
/// `causal` is empty or holds the offset.
HostTensor attention(graph::AttentionOp op, llvm::ArrayRef<HostTensor> operands,
                     Ints causal, Ints shape);

// Resize.cpp
HostTensor resize(graph::ResizeOp op, const HostTensor &input, Ints shape);

} // namespace graphc::reference

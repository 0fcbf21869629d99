#include "lib/autodiff/Axes.h"

#include "lib/support/Limits.h"

#include "dialects/graph/GradientOps.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Up to this many windows over one position are added without a reduction.
constexpr int64_t kMostUnrolledWindows = 4;

} // namespace

Value reshapeAxes(GraphBuilder &g, Value x, int64_t axis, int64_t count,
                  ArrayRef<Dim> extents) {
  if (!x)
    return {};
  Dims shape = shapeOf(x);
  shape.insert(shape.erase(shape.begin() + axis, shape.begin() + axis + count),
               extents.begin(), extents.end());
  return g.reshape(x, shape);
}

Value alongAxis(GraphBuilder &g, Value x, int64_t axis, int64_t rank) {
  Dims shape(rank, 1);
  llvm::copy(shapeOf(x), shape.begin() + axis);
  return g.reshape(x, shape);
}

Value flip(GraphBuilder &g, Value x, int64_t axis) {
  Dim extent = shapeOf(x)[axis];
  return provablyLessEqual(extent, 1)
             ? x
             : g.slice(x, axis, extent - 1, extent, -1);
}

Value place(GraphBuilder &g, Value x, int64_t axis, const Dim &offset,
            const Dim &extent, double fill) {
  Dim beyond = extent - offset - shapeOf(x)[axis];
  x = g.padAxis(x, axis, max(offset, 0), max(beyond, 0),
                g.scalar(fill, dtypeOf(x)));
  return g.slice(x, axis, max(-offset, 0), extent);
}

Value spread(GraphBuilder &g, Value x, int64_t axis, int64_t step) {
  if (step == 1)
    return x;
  Dim extent = shapeOf(x)[axis];
  x = place(g, reshapeAxes(g, x, axis, 1, {extent, 1}), axis + 1, 0, step);
  return reshapeAxes(g, x, axis, 2, extent * step);
}

Value repeat(GraphBuilder &g, Value x, int64_t axis, int64_t times) {
  if (!x || times == 1)
    return x;
  Dim extent = shapeOf(x)[axis];
  x = reshapeAxes(g, x, axis, 1, {extent, 1});
  Dims shape = shapeOf(x);
  shape[axis + 1] = times;
  return reshapeAxes(g, g.broadcast(x, shape), axis, 2, extent * times);
}

Value unfold(GraphBuilder &g, Value x, int64_t axis, const Windows &windows,
             double fill) {
  Dim covered = max(shapeOf(x)[axis] + windows.low, windows.reach());
  return g.create<UnfoldOp>(
      place(g, x, axis, windows.low, max(covered, 0), fill), axis,
      Dims{windows.count, windows.taps}, windows.stride, windows.dilation);
}

// Cut each window into pieces of one stride. Piece `j` of window `i` covers
// piece `i + j` of the axis, so a position has only as many terms as there are
// windows over it. With three taps and a stride of two:
//
//   piece 0   a0 a1 b0 b1 .  .
//   piece 1   .  .  a2 .  b2 .
Value overlapAdd(GraphBuilder &g, Value x, int64_t axis, const Windows &windows,
                 const Dim &extent) {
  const auto &[count, taps, stride, dilation, low] = windows;
  int64_t pieces = windows.pieces();
  if (!x)
    return {};
  // Larger sizes would overflow before a kernel's limits could refuse them.
  Dims shape = shapeOf(x);
  shape[axis] = count + pieces;
  shape[axis + 1] = Dim(pieces) * stride;
  if (double(product(shape).range().lo) > limits::kElements) {
    emitError(g.location, "its windows are too wide to take a gradient");
    return {};
  }
  x = place(g, spread(g, x, axis + 1, dilation), axis + 1, 0, pieces * stride);
  Dim length = count + (pieces - 1);

  Value sum;
  if (pieces <= kMostUnrolledWindows) {
    for (int64_t j : llvm::seq(pieces)) {
      Value term =
          place(g, g.slice(x, axis + 1, j * stride, stride), axis, j, length);
      sum = sum ? g.binary(BinaryKind::Add, sum, term) : term;
    }
    sum = reshapeAxes(g, sum, axis, 2, length * stride);
  } else {
    // Rows that are read back one shorter than they were written are skewed.
    auto order = llvm::to_vector(llvm::seq(rankOf(x) + 1));
    std::swap(order[axis], order[axis + 1]);
    x = g.transpose(reshapeAxes(g, x, axis + 1, 1, {pieces, stride}), order);
    x = place(g, x, axis + 1, 0, length + 1);
    x = reshapeAxes(g, x, axis, 2, (length + 1) * pieces);
    x = reshapeAxes(g, g.slice(x, axis, 0, length * pieces), axis, 1,
                    {pieces, length});
    sum = reshapeAxes(g, g.reduce(ReduceKind::Sum, x, axis), axis, 3,
                      length * stride);
  }
  return place(g, sum, axis, -low, extent);
}

} // namespace graphc::graph

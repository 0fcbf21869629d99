// Convolutions and their adjoints.
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

/// `filter` is [O, C / groups, taps...].
template <typename Op>
Tensor createConvolution(const Tensor &x, const Tensor &filter,
                         const Window &window, int64_t groups) {
  GraphBuilder &builder = x.builder();
  Dims shape = x.shape();
  shape[1] = filter.dim(1) * groups;
  Tensor input(
      builder,
      builder.respell(
          x.value(), shape,
          text("the input {} has {} channels, but the weights need {}",
               pretty(x.shape()), x.dim(1).pretty(), shape[1].pretty())));
  return create<Op>(input, filter.value(), window.strides, window.dilations,
                    window.low, window.high, uint64_t(groups), false);
}

Tensor addBias(Node &node, const Tensor &y) {
  return node.hasInput(2) ? y + perChannel(node.input(2), y, "the bias") : y;
}

Tensor conv(Node &node) {
  return addBias(node, convolve(node, node.imageInput(0), node.input(1)));
}

Tensor convTranspose(Node &node) {
  Tensor x = node.imageInput(0), filter = node.input(1);
  Window window = Window::ofFilter(node, x, filter);
  int64_t rank = window.rank(), groups = node.countAttr("group", 1);
  Ints extra = node.intsAttr("output_padding", rank, 0, 0);
  Ints given =
      node.hasAttr("output_shape") ? node.intsAttr("output_shape") : Ints();
  // Some exporters include N and C.
  if (!given.empty())
    given = node.intsAttr(
        "output_shape", std::ssize(given) == rank + 2 ? rank + 2 : rank, 0, 0);

  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim extent = x.dim(axis + 2);
    Dim full = (extent - 1) * window.strides[axis] + window.span(axis);
    Dim size = full + extra[axis] - window.low[axis] - window.high[axis];
    if (!given.empty() || window.isSame()) {
      size = given.empty() ? extent * window.strides[axis]
                           : given.end()[axis - rank];
      window.sharePadding(axis, max(full + extra[axis] - size, 0));
    }
    window.high[axis] = full - window.low[axis] - size;
    requireLessEqual(node.builder, 1, size,
                     text("the padding leaves nothing of axis {}", axis + 2));
  }

  // [C, O / groups, taps...] becomes [O, C / groups, taps...].
  filter = splitAxis(filter, 0, {groups, floorDiv(filter.dim(0), groups)});
  filter = mergeAxes(moveAxis(filter, 2, 1), 0, 2);
  return addBias(node, createConvolution<graph::ConvTransposeOp>(
                           x, filter, window, groups));
}

} // namespace

Tensor convolve(const Node &node, const Tensor &x, const Tensor &filter) {
  Window window = Window::ofFilter(node, x, filter);
  Dims sizes = window.slideOver(node.builder, spatialExtents(x));
  Tensor y = createConvolution<graph::ConvOp>(x, filter, window,
                                              node.countAttr("group", 1));
  return withShape(y, join({y.dim(0), y.dim(1)}, sizes), "the result");
}

Operators convolutionOperators() {
  return {
      {"Conv", conv, "The kernel's extents are fixed"},
      {"ConvTranspose", convTranspose, "The kernel's extents are fixed"},
  };
}

} // namespace graphc::onnx

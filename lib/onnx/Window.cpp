#include "lib/onnx/Window.h"

namespace graphc::onnx {

Window::Window(const Node &node, ArrayRef<int64_t> taps)
    : taps(taps), strides(node.intsAttr("strides", rank(), 1, 1)),
      dilations(node.intsAttr("dilations", rank(), 1, 1)),
      autoPad(AutoPad(node.choiceAttr(
          "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}))) {
  if (llvm::any_of(taps, [](int64_t count) { return count < 1; }))
    refuse("the window {} must have positive extents", pretty(toDims(taps)));
  Ints pads = autoPad == AutoPad::NotSet
                  ? node.intsAttr("pads", 2 * rank(), 0, 0)
                  : Ints(2 * rank(), 0);
  low = toDims(ArrayRef(pads).take_front(rank()));
  high = toDims(ArrayRef(pads).take_back(rank()));
}

Window Window::ofFilter(const Node &node, const Tensor &x,
                        const Tensor &filter) {
  if (filter.rank() != x.rank())
    refuse("the input {} and the weights {} must have the same number of axes",
           pretty(x.shape()), pretty(filter.shape()));
  Ints taps;
  for (const Dim &extent : spatialExtents(filter))
    taps.push_back(fixedExtent(extent, "an extent of the kernel"));
  if (node.hasAttr("kernel_shape") && node.intsAttr("kernel_shape") != taps)
    refuse("kernel_shape is {}, but the weights are {}",
           pretty(toDims(node.intsAttr("kernel_shape"))),
           pretty(filter.shape()));
  return Window(node, taps);
}

void Window::sharePadding(int64_t axis, const Dim &total) {
  Dim smaller = floorDiv(total, 2);
  low[axis] = autoPad == AutoPad::SameUpper ? smaller : total - smaller;
  high[axis] = total - low[axis];
}

Dims Window::slideOver(GraphBuilder &builder, ArrayRef<Dim> extents,
                       bool ceilMode) {
  Dims sizes;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    int64_t stride = strides[axis];
    if (isSame()) {
      // The last window starts this far before the end.
      Dim rest = mod(extent - 1, stride) + 1;
      sharePadding(axis, max(span(axis) - rest, 0));
    }
    Dim room = extent + low[axis] + high[axis] - span(axis);
    Dim size = floorDiv(room, stride) + 1;
    if (isSame())
      size = ceilDiv(extent, stride);
    else if (ceilMode) // No window may start in the padding at the end.
      size =
          min(ceilDiv(room, stride) + 1, ceilDiv(extent + low[axis], stride));
    requireLessEqual(
        builder, 1, size,
        text("a window that spans {} does not fit into axis {}, of "
             "extent {} padded by {} and {}",
             span(axis).pretty(), axis + 2, extent.pretty(), low[axis].pretty(),
             high[axis].pretty()));
    sizes.push_back(size);
  }
  return sizes;
}

Dims spatialExtents(const Tensor &image) {
  Dims shape = image.shape();
  return Dims(shape.begin() + 2, shape.end());
}

Tensor perChannel(const Tensor &vector, const Tensor &image, const char *what) {
  return withTrailingAxes(withShape(vector, {image.dim(1)}, what),
                          image.rank() - 2);
}

} // namespace graphc::onnx

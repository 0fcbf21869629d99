// Resize, and the Upsample that it replaced.
#include "lib/onnx/Operators.h"
#include "lib/onnx/ShapeArithmetic.h"

#include <cmath>

namespace graphc::onnx {
namespace {

using graph::ResizeGrid;
using graph::ResizeMode;

struct AxisResize {
  int64_t axis;
  Dim size;
  /// 0 when it is the ratio of the extents.
  double scale = 0;
  double crop[2] = {0, 1};
};

void checkLength(const char *what, size_t length, size_t needed) {
  if (length != needed)
    refuse("{} has {} elements, but must have {}", what, length, needed);
}

std::vector<AxisResize> byScales(const Tensor &x, ArrayRef<int64_t> axes,
                                 ArrayRef<double> scales) {
  checkLength("scales", scales.size(), axes.size());
  std::vector<AxisResize> plan;
  for (auto [axis, scale] : llvm::zip(axes, scales)) {
    std::optional<Dim> size = scaleExtent(x.dim(axis), scale, &x.builder());
    if (!size)
      refuse("cannot scale the extent {} by {}", x.dim(axis).pretty(),
             float(scale));
    plan.push_back({axis, *size, scale});
  }
  return plan;
}

std::vector<AxisResize> bySizes(Node &node, ArrayRef<int64_t> axes) {
  Tensor x = node.input(0);
  Dims sizes = node.dimsInput(3);
  checkLength("sizes", sizes.size(), axes.size());
  std::vector<AxisResize> plan;
  for (auto [axis, size] : llvm::zip(axes, sizes)) {
    requireLessEqual(node.builder, 0, size, "sizes must not be negative");
    requireLessEqual(node.builder, min(size, 1), x.dim(axis),
                     text("axis {} is empty, and cannot be enlarged", axis));
    plan.push_back({axis, size});
  }
  size_t policy = node.choiceAttr("keep_aspect_ratio_policy",
                                  {"stretch", "not_larger", "not_smaller"});
  if (policy == 0)
    return plan;

  const char *what = "an extent whose aspect ratio is kept";
  double scale = policy == 1 ? INFINITY : 0;
  for (const AxisResize &step : plan) {
    double ratio = double(fixedExtent(step.size, what)) /
                   std::max<int64_t>(fixedExtent(x.dim(step.axis), what), 1);
    scale = policy == 1 ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  for (AxisResize &step : plan) {
    step.scale = scale;
    step.size =
        int64_t(std::min(scale * x.dim(step.axis).value() + 0.5, 0x1p62));
  }
  return plan;
}

/// Which positions along the axis a crop takes from outside the input.
Tensor isOutsideCrop(const Tensor &x, const AxisResize &step) {
  GraphBuilder &builder = x.builder();
  auto [start, end] = step.crop;
  Tensor last = scalarOf(builder, x.dim(step.axis) - 1, DType::F32);
  Tensor steps = scalarOf(builder, step.size - 1, DType::F32);
  Tensor position =
      cast(iota(builder, step.size, x.rank() - 1 - step.axis), DType::F32);
  // Both sides are multiplied by `steps`, so that no division rounds an end
  // out.
  Tensor at = where(steps > 0, (steps - position) * start + position * end,
                    (start + end) / 2);
  return (last > 0) & ((at < 0) | (at > maximum(steps, 1)));
}

Tensor resizeAxis(Node &node, const Tensor &x, const AxisResize &step,
                  ResizeMode mode, ResizeGrid grid) {
  mlir::DenseF64ArrayAttr crop;
  if (grid == ResizeGrid::Crop)
    crop = node.builder.builder.getDenseF64ArrayAttr(step.crop);
  bool interpolates = mode == ResizeMode::Linear || mode == ResizeMode::Cubic;
  return {node.builder,
          node.builder.create<graph::ResizeOp>(
              mode, grid, x.value(), uint64_t(step.axis), ArrayRef(step.size),
              llvm::APFloat(step.scale),
              llvm::APFloat(node.floatAttr("cubic_coeff_a", -0.75f)),
              interpolates && node.intAttr("exclude_outside", 0),
              interpolates && node.intAttr("antialias", 0), crop)};
}

bool changesNothing(const Tensor &x, const AxisResize &step) {
  return step.size == x.dim(step.axis) &&
         (step.scale == 0 || step.scale == 1) && step.crop[0] == 0 &&
         step.crop[1] == 1;
}

/// onnxruntime and PyTorch then copy, even where scales a little above 1 would
/// shift the samples.
bool keepsShape(const Tensor &x, ArrayRef<AxisResize> plan) {
  return llvm::all_of(plan, [&](const AxisResize &step) {
    return step.size == x.dim(step.axis);
  });
}

/// The same where that depends on symbols, as it does for a scale of 1.3 and an
/// extent that may be 3. Without scales, each axis sees to it by itself.
Tensor copyIfShapeIsKept(Tensor x, const Tensor &resized,
                         ArrayRef<AxisResize> plan) {
  Dim growth = 0;
  for (const AxisResize &step : plan) {
    // Other scales keep only an extent of 0.
    if (step.scale < 1 || step.scale >= 2)
      return resized;
    growth = growth + step.size - x.dim(step.axis);
    if (provablyLess(x.dim(step.axis), step.size))
      return resized;
  }
  for (const AxisResize &step : plan)
    if (step.size != x.dim(step.axis))
      x = gather(x, iota(x.builder(), step.size), step.axis);
  return where(scalarOf(x.builder(), growth, DType::I32) > 0, resized, x);
}

/// Upsample, and Resize in opset 10.
Tensor resizeByScales(Node &node) {
  Tensor x = node.input(0);
  std::vector<double> scales =
      node.hasAttr("scales") ? node.floatsAttr("scales") : node.floatsInput(1);
  bool linear = node.choiceAttr("mode", {"nearest", "linear", "bilinear"});
  std::vector<AxisResize> plan = byScales(x, axisRange(0, x.rank()), scales);
  if (keepsShape(x, plan))
    return x;
  for (const AxisResize &step : plan) {
    ResizeMode nearest = step.scale < 1 ? ResizeMode::Ceil : ResizeMode::Floor;
    if (!changesNothing(x, step))
      x = resizeAxis(node, x, step, linear ? ResizeMode::Linear : nearest,
                     ResizeGrid::Asymmetric);
  }
  return copyIfShapeIsKept(node.input(0), x, plan);
}

ResizeMode modeOf(Node &node) {
  if (size_t mode = node.choiceAttr("mode", {"nearest", "linear", "cubic"}))
    return mode == 1 ? ResizeMode::Linear : ResizeMode::Cubic;
  constexpr ResizeMode roundings[] = {ResizeMode::RoundDown,
                                      ResizeMode::RoundUp, ResizeMode::Floor,
                                      ResizeMode::Ceil};
  return roundings[node.choiceAttr(
      "nearest_mode",
      {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})];
}

Tensor resize(Node &node) {
  if (node.opset() < 11)
    return resizeByScales(node);
  Tensor x = node.input(0);
  Ints axes = node.hasAttr("axes")
                  ? normalizeAxes(node.intsAttr("axes"), x.rank())
                  : axisRange(0, x.rank());
  std::vector<double> scales = node.floatsInput(2);
  bool hasSizes = node.hasInput(3) && !node.dimsInput(3).empty();
  if (scales.empty() != hasSizes)
    refuse("exactly one of scales and sizes must be given");
  std::vector<AxisResize> plan =
      hasSizes ? bySizes(node, axes) : byScales(x, axes, scales);

  std::string gridName =
      node.stringAttr("coordinate_transformation_mode", "half_pixel");
  std::optional<ResizeGrid> grid = graph::symbolizeResizeGrid(gridName);
  if (!grid)
    refuse("\"{}\" is not a coordinate_transformation_mode", gridName);
  if (grid == ResizeGrid::Crop) {
    std::vector<double> roi = node.floatsInput(1);
    checkLength("roi", roi.size(), 2 * plan.size());
    constexpr double kFurthest = 1 << 20;
    for (double end : roi)
      if (!(std::abs(end) <= kFurthest))
        refuse("roi has {}, but the input lies between 0 and 1", float(end));
    for (auto [index, step] : llvm::enumerate(plan))
      llvm::copy(ArrayRef{roi[index], roi[index + plan.size()]}, step.crop);
  }

  if (grid != ResizeGrid::Crop && keepsShape(x, plan))
    return x;

  Tensor outside;
  for (const AxisResize &step : plan) {
    if (changesNothing(x, step))
      continue;
    if (grid == ResizeGrid::Crop)
      outside =
          outside ? outside | isOutsideCrop(x, step) : isOutsideCrop(x, step);
    x = resizeAxis(node, x, step, modeOf(node), *grid);
  }
  if (grid != ResizeGrid::Crop)
    return copyIfShapeIsKept(node.input(0), x, plan);
  return outside ? where(outside, node.floatAttr("extrapolation_value", 0), x)
                 : x;
}

} // namespace

Operators resizeOperators() {
  return {
      {"Resize", resize, "`keep_aspect_ratio_policy` needs fixed extents"},
      {"Upsample", resizeByScales},
  };
}

} // namespace graphc::onnx

// Operators that read an image at computed, fractional coordinates.
#include "lib/onnx/Operators.h"
#include "lib/onnx/Sampling.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

/// Keys' cubic kernel with a = -0.75, for distances up to 2.
Tensor cubicWeight(const Tensor &d) {
  return where(d <= 1, (d * 1.25 - 2.25) * d * d + 1,
               ((d * -0.75 + 3.75) * d - 6) * d + 3);
}

Tensor bringInside(const Tensor &position, const Dim &extent, Border border) {
  if (border == Border::Zeros || border == Border::Clamp)
    return clamp(position, 0, numberLike(position, extent - 1));
  bool atCentres = border == Border::ReflectAtCentres;
  Dim period = atCentres ? extent * 2 - 2 : extent * 2;
  Tensor phase =
      binary(BinaryKind::Mod, position, numberLike(position, period));
  return minimum(phase,
                 numberLike(position, atCentres ? period : period - 1) - phase);
}

Tensor sumOfTaps(const Tensor &terms) {
  return squeeze(reduce(ReduceKind::Sum, terms, {-2}), {-2});
}

Tensor gridSampleOp(Node &node) {
  Tensor x = node.imageInput(0);
  if (!isFloat(x.dtype()))
    refuse("only floats are supported, not {}", toString(x.dtype()));
  auto filter =
      Filter(node.choiceAttr("mode", {"linear", "nearest", "cubic", "bilinear",
                                      "nearest", "bicubic"}) %
             3);
  auto border = Border(
      node.choiceAttr("padding_mode", {"zeros", "border", "reflection"}));
  return gridSample(x, node.inputOfRank(1, x.rank()), filter, border,
                    node.intAttr("align_corners", 0));
}

Tensor affineGrid(Node &node) {
  Dims size = node.dimsInput(1);
  if (size.size() != 4 && size.size() != 5)
    refuse("size is {}, but must have 4 or 5 elements", pretty(size));
  int64_t rank = size.size() - 2;
  Tensor theta =
      widen(withShape(node.input(0), {size[0], rank, rank + 1}, "theta"));
  auto column = [&](int64_t index) {
    return unsqueeze(pick(theta, 2, index), axisRange(1, rank + 1));
  };
  Tensor grid = column(rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim extent = size[axis + 2];
    requireLessEqual(node.builder, 0, extent, "size must not be negative");
    Tensor twice =
        cast(iota(node.builder, extent, rank - axis), theta.dtype()) * 2;
    Tensor unit = node.intAttr("align_corners", 0)
                      ? twice / numberLike(twice, max(extent - 1, 1)) - 1
                      : (twice + 1) / numberLike(twice, extent) - 1;
    grid = grid + unit * column(rank - 1 - axis);
  }
  return cast(grid, node.input(0).dtype());
}

Tensor deformConv(Node &node) {
  Tensor x = node.imageInput(0), filter = node.inputOfRank(1, x.rank());
  Window window = Window::ofFilter(node, x, filter);
  int64_t rank = window.rank(), groups = node.countAttr("group", 1);
  int64_t fields = node.countAttr("offset_group", 1);
  Dims taps = toDims(window.taps),
       sizes = window.slideOver(node.builder, spatialExtents(x));
  Dim batch = x.dim(0), tapCount = product(taps);
  // The points are [N * fields, taps..., positions...].
  auto asPoints = [&](size_t index, int64_t each, const char *what) {
    Tensor given =
        withShape(node.input(index),
                  join({batch, tapCount * fields * each}, sizes), what);
    return widen(reshape(
        given, join(join({batch * fields}, taps), join({each}, sizes))));
  };
  Tensor offsets = asPoints(2, rank, "the offset");
  std::vector<Tensor> coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Tensor regular = iota(node.builder, sizes[axis], rank - 1 - axis) *
                         window.strides[axis] +
                     iota(node.builder, taps[axis], 2 * rank - 1 - axis) *
                         window.dilations[axis];
    coordinates.push_back(
        pick(offsets, rank + 1, axis) +
        cast(regular - numberLike(regular, window.low[axis]), offsets.dtype()));
  }
  Tensor images =
      mergeAxes(splitAxis(x, 1, {fields, floorDiv(x.dim(1), fields)}), 0, 2);
  Tensor columns = sumOfTaps(
      weightedTaps(images, iota(node.builder, batch * fields, 2 * rank),
                   coordinates, Filter::Linear, Border::Zeros));
  if (node.hasInput(4))
    columns = columns * moveAxis(asPoints(4, 1, "the mask"), rank + 1, -1);

  Dim outputs = filter.dim(0), depth = filter.dim(1) * tapCount;
  columns = reshape(moveAxis(cast(columns, x.dtype()), -1, 1),
                    {batch, groups, depth, product(sizes)});
  Tensor y = matmul(reshape(filter, {groups, floorDiv(outputs, groups), depth}),
                    columns);
  y = reshape(y, join({batch, outputs}, sizes));
  return node.hasInput(3) ? y + perChannel(node.input(3), y, "the bias") : y;
}

} // namespace

Tensor weightedTaps(const Tensor &images, const Tensor &image,
                    ArrayRef<Tensor> coordinates, Filter filter,
                    Border border) {
  GraphBuilder &builder = images.builder();
  int64_t points = image.rank(), rank = coordinates.size();
  int64_t count = filter == Filter::Nearest  ? 1
                  : filter == Filter::Linear ? 2
                                             : 4;
  Tensor rows = withTrailingAxes(image, rank);
  Tensor weights = scalar(builder, 1, coordinates[0].dtype());
  Tensor inside = scalar(builder, 1, DType::Bool);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim extent = images.dim(axis + 2);
    requireLessEqual(builder, 1, extent, "the image must not be empty");
    Tensor at = withTrailingAxes(coordinates[axis], rank);
    // A point further out reads the same, and an infinite one has no weights.
    if (border == Border::Clamp)
      at = clamp(at, -2, numberLike(at, extent + 1));
    Tensor base = unary(
        filter == Filter::Nearest ? UnaryKind::Round : UnaryKind::Floor, at);
    Tensor position = cast(base, DType::I32);
    if (filter != Filter::Nearest) {
      int64_t before = count / 2 - 1;
      Tensor steps = iota(builder, count, rank - 1 - axis) - double(before);
      position = position + steps;
      // Far out, a float could not tell the taps' own coordinates apart.
      Tensor distance =
          unary(UnaryKind::Abs, (at - base) - cast(steps, at.dtype()));
      weights = weights * (filter == Filter::Linear ? 1 - distance
                                                    : cubicWeight(distance));
    }
    Tensor kept = bringInside(position, extent, border);
    inside = inside & equal(position, kept);
    rows = rows * numberLike(rows, extent) + kept;
  }
  Tensor table = mergeAxes(moveAxis(images, 1, -1), 0, rank + 1);
  Tensor terms = cast(gather(table, rows, 0), weights.dtype()) *
                 withTrailingAxes(weights, 1);
  if (border == Border::Zeros)
    terms = where(withTrailingAxes(inside, 1), terms, 0);
  return mergeAxes(terms, points, points + rank);
}

Tensor gridSample(const Tensor &x, Tensor grid, Filter filter, Border border,
                  bool corners) {
  int64_t rank = x.rank() - 2;
  Dims shape = grid.shape();
  shape.front() = x.dim(0);
  shape.back() = rank;
  grid = cast(withShape(grid, shape, "the grid"), widen(x).dtype());
  if (border == Border::Reflect && corners)
    border = Border::ReflectAtCentres;

  std::vector<Tensor> coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Tensor unit = pick(grid, -1, rank - 1 - axis) + 1;
    Dim extent = x.dim(axis + 2);
    coordinates.push_back(corners
                              ? unit * 0.5 * numberLike(unit, extent - 1)
                              : (unit * numberLike(unit, extent) - 1) * 0.5);
  }
  Tensor terms = weightedTaps(x, iota(x.builder(), x.dim(0), rank), coordinates,
                              filter, border);
  return cast(moveAxis(sumOfTaps(terms), -1, 1), x.dtype());
}

Operators samplingOperators() {
  return {
      {"AffineGrid", affineGrid},
      {"DeformConv", deformConv},
      {"GridSample", gridSampleOp, "Floats only"},
      {"RoiAlign", roiAlign,
       "[Waits](control-flow.md) for the sizes of the regions if "
       "`sampling_ratio` is 0"},
  };
}

} // namespace graphc::onnx

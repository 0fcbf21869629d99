// Pools bilinear samples over the bins of regions.
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/ControlFlow.h"
#include "lib/onnx/Sampling.h"

#include <cmath>

namespace graphc::onnx {
namespace {

/// The bins of RoiAlign along one axis of the image. Its tensors broadcast to
/// [regions, bins down, bins across, samples down, samples across].
struct Bins {
  /// The coordinate of sample `index` of the `count` in each bin.
  Tensor sample(const Tensor &index, const Operand &count) const {
    return start + (index + 0.5) * size / count;
  }
  Tensor start, size;
  Dim extent;
};

/// Combines the taps of the samples at `coordinates` in each bin. The axes of
/// the samples and the taps stay, and the channels follow them.
Tensor poolSamples(const Node &node, const Tensor &x, ReduceKind kind,
                   std::array<Tensor, 2> coordinates) {
  Tensor near = scalar(node.builder, 1, DType::Bool);
  for (auto [axis, at] : llvm::enumerate(coordinates)) {
    Tensor extent = numberLike(at, x.dim(axis + 2));
    near = near & (at >= -1) & (at <= extent);
    at = clamp(at, 0, extent - 1);
  }
  Tensor images = withTrailingAxes(cast(node.input(2), DType::I32), 4);
  Tensor terms =
      weightedTaps(x, images, coordinates, Filter::Linear, Border::Clamp);
  return reduce(kind, where(withTrailingAxes(near, 2), terms, 0), {3, 4, 5});
}

Tensor poolFixedSamples(const Node &node, ReduceKind kind,
                        ArrayRef<Bins> bins) {
  int64_t count = node.countAttr("sampling_ratio");
  auto along = [&](int64_t axis) {
    Tensor index = iota(node.builder, count, 1 - axis);
    return bins[axis].sample(cast(index, bins[axis].size.dtype()), count);
  };
  Tensor pooled = poolSamples(node, node.input(0), kind, {along(0), along(1)});
  return kind == ReduceKind::Sum ? pooled / (count * count) : pooled;
}

/// With a sample for each pixel that a bin spans. Those beyond the image are
/// zeros, so only `visits` of them, from `first` on, need be taken: the ones in
/// the image and some to either side. That bounds the work for any region.
struct AdaptiveSamples {
  explicit AdaptiveSamples(const Bins &bins)
      : count(maximum(unary(UnaryKind::Ceil, bins.size), 1)) {
    auto indexAt = [&](const Dim &edge, double margin) {
      Tensor index =
          (numberLike(count, edge) - bins.start) * count / bins.size + margin;
      return clamp(unary(UnaryKind::Floor, index), 0, count - 1);
    };
    first = indexAt(-1, -2);
    // Samples lie more than half a pixel apart.
    Tensor all = minimum(indexAt(bins.extent, 2) - first + 1,
                         numberLike(count, bins.extent * 2 + 8));
    visits = where(bins.size > 0, all, 0);
  }
  Tensor count, first, visits;
};

/// Each step of two loops takes one sample of every bin that has one left.
Tensor poolAdaptiveSamples(const Node &node, ReduceKind kind,
                           ArrayRef<Bins> bins) {
  AdaptiveSamples samples[] = {AdaptiveSamples(bins[0]),
                               AdaptiveSamples(bins[1])};
  Tensors most;
  for (const AdaptiveSamples &along : samples)
    most.push_back(asScalar(reduce(
        ReduceKind::Max, cast(along.visits, DType::I32), axisRange(0, 5))));
  Dims steps = computedSizes(node, stack(most, 0), "samples",
                             {{0, INT32_MAX}, /*clamps=*/true}, "");

  // The loops then read the channels of a pixel together.
  Tensor pixels = moveAxis(node.input(0), 1, -1);
  bool sums = kind == ReduceKind::Sum;
  auto take = [&](ArrayRef<Dim> step, const Tensor &before) {
    std::array<Tensor, 2> coordinates;
    Tensor isLeft = scalar(node.builder, 1, DType::Bool);
    for (auto [axis, along] : llvm::enumerate(samples)) {
      Tensor index = numberLike(along.first, step[axis]);
      isLeft = isLeft & (index < along.visits);
      coordinates[axis] = bins[axis].sample(along.first + index, along.count);
    }
    Tensor pooled =
        poolSamples(node, moveAxis(pixels, -1, 1), kind, coordinates);
    return where(withTrailingAxes(isLeft, 2),
                 sums ? before + pooled : maximum(before, pooled), before);
  };
  auto takeRow = [&](const Dim &row, ArrayRef<Tensor> carried) {
    auto takeOne = [&](const Dim &column, ArrayRef<Tensor> before) {
      return StepResult{{take({row, column}, before[0])}};
    };
    return StepResult{buildLoop(node, steps[1], 1, carried, takeOne)};
  };

  Tensor hasSamples =
      withTrailingAxes((samples[0].visits > 0) & (samples[1].visits > 0), 2);
  Tensor pooled =
      where(hasSamples, sums ? 0 : -INFINITY, numberLike(samples[0].count, 0));
  pooled =
      broadcastTo(pooled, broadcastShapes(pooled.shape(), {pixels.dim(-1)}));
  pooled = buildLoop(node, steps[0], 1, pooled, takeRow)[0];
  return sums
             ? pooled / withTrailingAxes(samples[0].count * samples[1].count, 2)
             : pooled;
}

} // namespace

Tensor roiAlign(Node &node) {
  Tensor x = node.inputOfRank(0, 4), images = node.inputOfRank(2, 1);
  Tensor boxes = widen(withShape(node.input(1), {images.dim(0), 4}, "rois"));
  bool halfPixel = node.opset() >= 16 &&
                   !node.choiceAttr("coordinate_transformation_mode",
                                    {"half_pixel", "output_half_pixel"});
  boxes = boxes * node.floatAttr("spatial_scale", 1) - (halfPixel ? 0.5 : 0);

  std::vector<Bins> bins;
  for (int64_t axis : {0, 1}) {
    auto edge = [&](int64_t index) {
      return withTrailingAxes(pick(boxes, 1, index), 4);
    };
    int64_t count = node.countAttr(axis ? "output_width" : "output_height", 1);
    Tensor start = edge(1 - axis), length = edge(3 - axis) - start;
    Tensor size = (halfPixel ? length : maximum(length, 1)) / count;
    Tensor index = cast(iota(node.builder, count, 3 - axis), boxes.dtype());
    bins.push_back({start + index * size, size, x.dim(axis + 2)});
  }
  ReduceKind kind = node.choiceAttr("mode", {"avg", "max"}) ? ReduceKind::Max
                                                            : ReduceKind::Sum;
  Tensor pooled = node.intAttr("sampling_ratio", 0)
                      ? poolFixedSamples(node, kind, bins)
                      : poolAdaptiveSamples(node, kind, bins);
  return cast(moveAxis(squeeze(pooled, {3, 4, 5}), -1, 1), x.dtype());
}

} // namespace graphc::onnx

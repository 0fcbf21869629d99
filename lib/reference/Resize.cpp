// Resampling along one axis.
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"
#include "lib/support/Fraction.h"

using namespace graphc::graph;

namespace graphc::reference {
namespace {

template <typename Real>
Real scaleOf(ResizeOp op, Real from, Real to) {
  Real given = op.getScale().convertToDouble();
  return given != 0 ? given : to / from;
}

/// Where position `i` of `to` lies among the `from` positions of the input.
/// With float, each step is rounded as onnxruntime 1.32 rounds it.
template <typename Real>
Real coordinateOf(ResizeOp op, Real i, Real from, Real to, Real scale) {
  Real half = 0.5;
  switch (op.getGrid()) {
  case ResizeGrid::HalfPixel:
    return (i + half) / scale - half;
  case ResizeGrid::HalfPixelSymmetric: {
    Real offset = from / 2 * (1 - to / (scale * from));
    return Real(offset + (i + 0.5) / scale - 0.5);
  }
  case ResizeGrid::PytorchHalfPixel:
    return to > 1 ? (i + half) / scale - half : 0;
  case ResizeGrid::AlignCorners:
    return to > 1 ? i * (from - 1) / (to - 1) : 0;
  case ResizeGrid::Asymmetric:
    return i / scale;
  case ResizeGrid::TfHalfPixel:
    return (i + half) / scale;
  case ResizeGrid::Crop: {
    Real start = (*op.getCrop())[0], end = (*op.getCrop())[1];
    if (to == 1)
      return half * (start + end) * (from - 1);
    Real offset = start * (from - 1);
    return offset + i * (end - start) * (from - 1) / (to - 1);
  }
  }
  llvm_unreachable("unknown grid");
}

float roundedCoordinate(ResizeOp op, int64_t i, int64_t from, int64_t to) {
  return coordinateOf<float>(op, i, from, to, scaleOf<float>(op, from, to));
}

/// The scale of an interpolation whose coordinates are exact.
std::optional<double> exactScale(ResizeOp op, int64_t from, int64_t to) {
  double given = op.getScale().convertToDouble();
  if (op.getGrid() == ResizeGrid::Crop)
    return std::nullopt;
  if (given == 0 || op.getGrid() == ResizeGrid::AlignCorners)
    return double(to) / double(from);
  if (std::optional<Fraction> fraction = simplestFraction(given))
    return double(fraction->numerator) / double(fraction->denominator);
  return std::nullopt;
}

/// Rounding makes the coordinate's last bit matter. It is computed in f32, and
/// within 1e-6 of a half it is that half.
double nearestCoordinate(ResizeOp op, int64_t i, int64_t from, int64_t to) {
  double x = roundedCoordinate(op, i, from, to), half = std::floor(x) + 0.5;
  return std::fabs(x - half) <= 1e-6 ? half : x;
}

int64_t nearest(ResizeMode mode, double x) {
  return mode == ResizeMode::Floor       ? std::floor(x)
         : mode == ResizeMode::Ceil      ? std::ceil(x)
         : mode == ResizeMode::RoundDown ? std::ceil(x - 0.5)
                                         : std::floor(x + 0.5);
}

double filterAt(ResizeOp op, double distance) {
  double d = std::fabs(distance), a = op.getCubicA().convertToDouble();
  if (op.getMode() == ResizeMode::Linear)
    return std::max(1 - d, 0.0);
  if (d <= 1)
    return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * (d * d * d - 5 * d * d + 8 * d - 4) : 0;
}

struct Tap {
  int64_t position;
  double weight;
};

/// The weights sum to 1.
std::vector<Tap> tapsOf(ResizeOp op, double x, int64_t from, int64_t to) {
  double sum = 0;
  double squeeze =
      op.getAntialias() ? std::min(scaleOf<double>(op, from, to), 1.0) : 1;
  int64_t reach =
      std::ceil((op.getMode() == ResizeMode::Linear ? 1 : 2) / squeeze);
  int64_t below = std::floor(x);
  std::vector<Tap> taps;
  for (int64_t at = below - reach + 1; at <= below + reach; ++at) {
    if (op.getExcludeOutside() && (at < 0 || at >= from))
      continue;
    taps.push_back({std::clamp<int64_t>(at, 0, from - 1),
                    filterAt(op, (at - x) * squeeze)});
    sum += taps.back().weight;
  }
  for (Tap &tap : taps)
    tap.weight = sum == 0 ? 0 : tap.weight / sum;
  return taps;
}

HostTensor interpolate(ResizeOp op, const HostTensor &input, Ints shape) {
  AroundAxis from(input.shape(), op.getAxis());
  int64_t to = shape[op.getAxis()];
  std::vector<double> x = loadAll<double>(input), y(countOf(shape));
  std::optional<double> scale = exactScale(op, from.extent, to);
  auto coordinate = [&](int64_t i) {
    return scale ? coordinateOf<double>(op, i, from.extent, to, *scale)
                 : roundedCoordinate(op, i, from.extent, to);
  };
  for (int64_t i = 0; i < to; ++i)
    for (Tap tap : tapsOf(op, coordinate(i), from.extent, to))
      for (int64_t outer = 0; outer < from.outer; ++outer)
        for (int64_t inner = 0; inner < from.inner; ++inner)
          y[(outer * to + i) * from.inner + inner] +=
              tap.weight *
              x[(outer * from.extent + tap.position) * from.inner + inner];
  if (!isFloat(input.dtype()))
    for (double &value : y)
      value = std::nearbyint(value);
  return storeAll(input.dtype(), shape, y);
}

} // namespace

HostTensor resize(ResizeOp op, const HostTensor &input, Ints shape) {
  int64_t from = input.shape()[op.getAxis()], to = shape[op.getAxis()];
  bool crops =
      op.getCrop() && ((*op.getCrop())[0] != 0 || (*op.getCrop())[1] != 1);
  if (from == to && scaleOf<double>(op, from, to) == 1 && !crops)
    return input;
  if (op.getMode() == ResizeMode::Linear || op.getMode() == ResizeMode::Cubic)
    return interpolate(op, input, shape);
  std::vector<int64_t> sources(to);
  for (int64_t i = 0; i < to; ++i)
    sources[i] = std::clamp<int64_t>(
        nearest(op.getMode(), nearestCoordinate(op, i, from, to)), 0, from - 1);
  return gather(input, sources, op.getAxis());
}

} // namespace graphc::reference

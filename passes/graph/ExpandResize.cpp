#include "passes/graph/ExpandResize.h"

#include "passes/graph/Formula.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {
namespace {

/// Up to this many taps are written out; more are summed by a reduction.
constexpr int64_t kMostUnrolledTaps = 8;

/// The result's extent over the input's.
struct Ratio {
  Dim p, q;
};

/// Position `i` lies at `(slope * i + offset) / divisor` of the input.
struct Line {
  Dim slope, offset, divisor;
};

/// Each position's coordinate, as `below + rest / unit` with `rest < unit`.
struct Coordinates {
  Formula below, rest, unit;
};

class Expansion {
public:
  Expansion(ResizeOp op, GraphBuilder &builder)
      : op(op), builder(builder), axis(op.getAxis()),
        from(shapeOf(op.getInput())[axis]), to(op.getSize()[0]),
        scale(op.getScale().convertToDouble()) {}

  Value nearest() {
    // Between static extents, ties fall as they do in onnxruntime 1.32: the
    // coordinate is an f32, and within 1e-6 of a half it is that half.
    auto [below, rest, unit] =
        isStatic() ? roundedCoordinates() : coordinates();
    if (isStatic()) {
      Formula half = rest.number(0.5),
              miss = (rest - half).apply(UnaryKind::Abs);
      rest =
          miss.compare(CompareKind::Le, miss.number(1e-6)).select(half, rest);
    }
    if (op.getMode() == ResizeMode::Floor)
      return gather(op.getInput(), clamp(below));
    Formula goesUp =
        op.getMode() == ResizeMode::Ceil
            ? rest.compare(CompareKind::Gt, rest.number(0))
            : (rest * 2).compare(op.getMode() == ResizeMode::RoundUp
                                     ? CompareKind::Ge
                                     : CompareKind::Gt,
                                 unit);
    return gather(op.getInput(), clamp(below + goesUp.to(DType::I32)));
  }

  Value interpolate() {
    DType dtype = dtypeOf(op.getInput());
    DType real =
        byteSize(dtype) > 2 && dtype != DType::F32 ? DType::F64 : DType::F32;
    // Both tables are [taps, to].
    auto [below, rest, unit] = coordinates();
    Dim taps = reach() * 2;
    Formula steps = iota(taps).reshape({taps, 1});
    steps = steps - extent(reach() - 1, DType::I32);
    Formula positions = steps + below, fraction = rest.to(real);
    fraction = fraction / unit.to(real);
    Formula weights = weightsOf(positions, steps.to(real) - fraction);

    DType working = isFloat(dtype) ? dtype : real;
    Value input = builder.cast(op.getInput(), working);
    positions = clamp(positions);
    Formula sum = weightedSum(input, positions, weights.to(working), taps);
    return isFloat(dtype) ? sum : sum.apply(UnaryKind::Round).to(dtype);
  }

private:
  bool isStatic() const { return from.isConstant() && to.isConstant(); }

  Formula iota(const Dim &size) {
    return {builder, builder.create<IotaOp>(Dims{size})};
  }

  Formula extent(const Dim &dim, DType dtype) {
    if (dim.isConstant())
      return {builder, builder.scalar(dim.value(), dtype)};
    return Formula(builder, builder.create<ExtentOp>(Dims{dim})).to(dtype);
  }

  Formula clamp(Formula positions) {
    positions = positions.apply(BinaryKind::Max, positions.number(0));
    return positions.apply(BinaryKind::Min, extent(from - 1, DType::I32));
  }

  Formula gather(Value input, Value positions) {
    return {builder, builder.create<GatherOp>(input, positions, axis)};
  }

  Formula scaleIn(DType real) {
    if (scale != 0)
      return {builder, builder.scalar(scale, real)};
    Formula size = extent(to, real);
    return size / extent(from, real);
  }

  /// A given scale is an f32, and stands for the simplest fraction it rounds
  /// from: 0.6f is 3/5.
  std::optional<Ratio> ratio() const {
    constexpr int64_t kLargestDenominator = 1024;
    if (scale != 0) {
      for (int64_t q = 1; q <= kLargestDenominator; ++q)
        if (double p = std::round(scale * q); float(p / q) == float(scale))
          return Ratio{int64_t(p), q};
      return std::nullopt;
    }
    if (std::optional<Dim> factor = exactDiv(to, from))
      return Ratio{*factor, 1};
    if (std::optional<Dim> factor = exactDiv(from, to))
      return Ratio{1, *factor};
    return Ratio{to, from};
  }

  std::optional<Line> line() {
    if (op.getGrid() == ResizeGrid::AlignCorners)
      return Line{from - 1, 0, max(to - 1, 1)};
    std::optional<Ratio> known = ratio();
    if (!known)
      return std::nullopt;
    auto [p, q] = *known;
    switch (op.getGrid()) {
    case ResizeGrid::HalfPixel:
      return Line{q * 2, q - p, p * 2};
    case ResizeGrid::HalfPixelSymmetric:
      return Line{q * 2, (from - 1) * p - (to - 1) * q, p * 2};
    case ResizeGrid::PytorchHalfPixel:
      return Line{q * 2, (q - p) * min(to - 1, 1), p * 2};
    case ResizeGrid::Asymmetric:
      return Line{q, 0, p};
    case ResizeGrid::TfHalfPixel:
      return Line{q * 2, q, p * 2};
    default:
      return std::nullopt;
    }
  }

  /// In integers, and so exact, wherever the grid is a line through fractions.
  Coordinates coordinates() {
    std::optional<Line> exact = line();
    if (!exact)
      return roundedCoordinates();
    Range span = (exact->slope * to + max(exact->offset, -exact->offset) +
                  exact->divisor * 2)
                     .range();
    DType dtype = span.hi <= INT32_MAX ? DType::I32 : DType::I64;
    Formula unit = extent(exact->divisor, dtype), scaled = iota(to).to(dtype);
    scaled = scaled * extent(exact->slope, dtype);
    scaled = scaled + extent(exact->offset, dtype);
    Formula rest = scaled.apply(BinaryKind::Mod, unit);
    return {((scaled - rest) / unit).to(DType::I32), rest, unit};
  }

  Coordinates roundedCoordinates() {
    Formula x = gridInF32(), below = x.apply(UnaryKind::Floor);
    return {below.to(DType::I32), x - below, x.number(1)};
  }

  /// ONNX's formulas, in the order of their operations.
  Formula gridInF32() {
    Formula i = iota(to).to(DType::F32), s = scaleIn(DType::F32);
    Formula n = extent(from, DType::F32), m = extent(to, DType::F32);
    Formula zero = i.number(0), one = i.number(1), last = n - one;
    Formula centre = (i + 0.5) / s, gaps = m - one;
    Formula isLong = m.compare(CompareKind::Gt, one);
    switch (op.getGrid()) {
    case ResizeGrid::HalfPixel:
      return centre - 0.5;
    case ResizeGrid::HalfPixelSymmetric: {
      Formula cut = one - m / (s * n);
      // onnxruntime finishes this one in f64, which only folding may rely on.
      DType wide = isStatic() ? DType::F64 : DType::F32;
      Formula offset = (n / 2 * cut).to(wide), shifted = (i + 0.5).to(wide);
      return (offset + shifted / s.to(wide) - 0.5).to(DType::F32);
    }
    case ResizeGrid::PytorchHalfPixel:
      return isLong.select(centre - 0.5, zero);
    case ResizeGrid::AlignCorners:
      return isLong.select(i * last / gaps, zero);
    case ResizeGrid::Asymmetric:
      return i / s;
    case ResizeGrid::TfHalfPixel:
      return centre;
    case ResizeGrid::Crop: {
      float start = (*op.getCrop())[0], end = (*op.getCrop())[1];
      Formula middle = last * (0.5f * (start + end)), first = last * start;
      return isLong.select(first + i * (end - start) * last / gaps, middle);
    }
    }
    llvm_unreachable("unknown grid");
  }

  /// How many taps lie on each side. Antialiasing widens the filter by the
  /// factor by which the axis shrinks.
  Dim reach() {
    int64_t support = op.getMode() == ResizeMode::Linear ? 1 : 2;
    if (!op.getAntialias())
      return support;
    if (scale != 0)
      return int64_t(std::ceil(support / std::min(scale, 1.0)));
    auto [p, q] = *ratio();
    return max(ceilDiv(q * support, max(p, 1)), support);
  }

  Formula filter(Formula d) {
    Formula zero = d.number(0), one = d.number(1), two = d.number(2);
    if (op.getMode() == ResizeMode::Linear)
      return (one - d).apply(BinaryKind::Max, zero);
    double a = op.getCubicA().convertToDouble();
    Formula inner = (d * (a + 2) - (a + 3)) * d * d + one;
    Formula outer = (((d - 5) * d + 8) * d - 4) * a;
    outer = d.compare(CompareKind::Lt, two).select(outer, zero);
    return d.compare(CompareKind::Le, one).select(inner, outer);
  }

  Formula weightsOf(Formula positions, Formula distances) {
    Formula zero = distances.number(0), one = distances.number(1);
    if (op.getAntialias())
      distances =
          distances *
          scaleIn(dtypeOf(Value(distances))).apply(BinaryKind::Min, one);
    Formula weights = filter(distances.apply(UnaryKind::Abs));
    if (op.getExcludeOutside())
      weights = positions.compare(CompareKind::Eq, clamp(positions))
                    .select(weights, zero);
    if (!op.getAntialias() && !op.getExcludeOutside())
      return weights;
    Formula total = weights.reduce(ReduceKind::Sum, {0});
    return weights / total.compare(CompareKind::Eq, zero).select(one, total);
  }

  Formula weightedSum(Value input, Formula positions, Formula weights,
                      const Dim &taps) {
    // The weights' last axis lines up with `axis`.
    Dims spread(rankOf(input) - axis, 1);
    spread[0] = to;
    if (!taps.isConstant() || taps.value() > kMostUnrolledTaps) {
      spread.insert(spread.begin(), taps);
      weights = weights.reshape(spread);
      return (gather(input, positions) * weights)
          .reduce(ReduceKind::Sum, {axis})
          .reshape(shapeOf(op.getType()));
    }
    auto term = [&](int64_t tap) {
      auto row = [&](Value table, ArrayRef<Dim> shape) {
        return Formula(builder, builder.slice(table, 0, tap, 1)).reshape(shape);
      };
      Formula taken = gather(input, row(positions, {to}));
      return taken * row(weights, spread);
    };
    Formula sum = term(0);
    for (int64_t tap = 1; tap < taps.value(); ++tap)
      sum = sum + term(tap);
    return sum;
  }

  ResizeOp op;
  GraphBuilder &builder;
  int64_t axis;
  Dim from, to;
  double scale;
};

} // namespace

Value expandResize(ResizeOp op, GraphBuilder &builder) {
  // With nothing to read or nothing to write, only the shape is left.
  if (shapeOf(op.getInput())[op.getAxis()] == 0 || op.getSize()[0] == 0)
    return builder.slice(op.getInput(), op.getAxis(), 0, op.getSize()[0]);
  Expansion expansion(op, builder);
  bool interpolates =
      op.getMode() == ResizeMode::Linear || op.getMode() == ResizeMode::Cubic;
  return interpolates ? expansion.interpolate() : expansion.nearest();
}

} // namespace graphc::graph

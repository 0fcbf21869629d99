#include "passes/graph/ExpandResize.h"

#include "lib/support/Fraction.h"
#include "passes/graph/Constants.h"
#include "passes/graph/ExactFloats.h"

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

  bool isNearest() {
    return op.getMode() != ResizeMode::Linear &&
           op.getMode() != ResizeMode::Cubic;
  }

  /// Whether the input is the result wherever the extents are equal.
  bool copiesEqualExtents() {
    std::optional<ArrayRef<double>> crop = op.getCrop();
    return (scale == 0 || scale == 1) &&
           (!crop || ((*crop)[0] == 0 && (*crop)[1] == 1));
  }

  Value nearest() {
    Formula positions = nearestPositions();
    if (std::optional<Formula> copies = whetherItCopies())
      positions = copies->select(iota(to), positions);
    positions = clamp(positions);
    // Fusion would otherwise cut this long a computation at many places.
    if (!isUnmovedByRounding() && !(from.isConstant() && to.isConstant()))
      markStored(positions);
    return gather(op.getInput(), positions);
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
    if (std::optional<Formula> copies = whetherItCopies()) {
      // Equal shares, since a weight of 0 would make NaN of an infinity.
      positions = copies->select(iota(to), positions);
      weights = copies->select(weights.number(0.5 / support()), weights);
    }

    DType working = isFloat(dtype) ? dtype : real;
    Value input = builder.cast(op.getInput(), working);
    positions = clamp(positions);
    Formula sum = weightedSum(input, positions, weights.to(working), taps);
    return isFloat(dtype) ? sum : sum.apply(UnaryKind::Round).to(dtype);
  }

private:
  /// Nothing if it never does.
  std::optional<Formula> whetherItCopies() {
    if (!copiesEqualExtents() || provablyDifferent(max(from, 1), max(to, 1)) ||
        (scale == 0 && provablyDifferent(ratio()->p, ratio()->q)))
      return std::nullopt;
    Formula size = extent(to, DType::I32);
    return size.compare(CompareKind::Eq, extent(from, DType::I32));
  }

  /// Ties fall as they do in onnxruntime 1.32: the coordinate is an f32, and
  /// within 1e-6 of a half it is that half.
  Formula nearestPositions() {
    bool inIntegers = isUnmovedByRounding();
    auto [below, rest, unit] =
        inIntegers ? coordinates() : roundedCoordinates();
    if (op.getMode() == ResizeMode::Floor)
      return below;
    if (!inIntegers) {
      Formula half = rest.number(0.5),
              miss = (rest - half).apply(UnaryKind::Abs);
      rest =
          miss.compare(CompareKind::Le, miss.number(1e-6)).select(half, rest);
    }
    Formula goesUp =
        op.getMode() == ResizeMode::Ceil
            ? rest.compare(CompareKind::Gt, rest.number(0))
            : (rest * 2).compare(op.getMode() == ResizeMode::RoundUp
                                     ? CompareKind::Ge
                                     : CompareKind::Gt,
                                 unit);
    return below + goesUp.to(DType::I32);
  }

  /// Whether the cheaper exact coordinates choose the same positions. If f32
  /// holds the scale p/q, a coordinate is a multiple of 1/2 and exact, or else
  /// 1/(2p) away from one, which is more than its error on a short enough axis.
  bool isUnmovedByRounding() {
    using enum ResizeGrid;
    constexpr int64_t kLargestTerm = 1 << 10, kLongest = 1 << 21;
    // Its p is the result's extent, and 1/(2p) must exceed 1e-6 as well.
    if (op.getGrid() == AlignCorners)
      return provablyLessEqual(from * to, kLongest) &&
             provablyLessEqual(to, kLongest / 16);
    std::optional<Ratio> known = ratio();
    if (!known || !known->p.isConstant() || !known->q.isConstant() ||
        llvm::is_contained({HalfPixelSymmetric, Crop}, op.getGrid()))
      return false;
    int64_t p = known->p.value(), q = known->q.value();
    return llvm::isPowerOf2_64(q) && std::max(p, q) <= kLargestTerm &&
           provablyLessEqual(from * p, kLongest) &&
           provablyLessEqual(to, kLongest);
  }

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

  Formula quotient(Formula a, Formula b) {
    return isNearest() ? exactQuotient(builder, a, b).value : a / b;
  }

  /// A quotient by a whole number n lies 1/(2n) units from any tie, and for
  /// these a device rounds it correctly by itself.
  Formula quotient(Formula a, const Dim &n) {
    constexpr int64_t kLargestDivisor = 1 << 16;
    Formula b = extent(n, dtypeOf(Value(a)));
    return provablyLessEqual(n, kLargestDivisor) ? a / b : quotient(a, b);
  }

  /// `size` holds the result's extent.
  Formula scaleFor(Formula size) {
    return scale != 0 ? size.number(scale) : quotient(size, from);
  }

  std::optional<Ratio> ratio() const {
    if (scale != 0) {
      if (std::optional<Fraction> given = simplestFraction(scale))
        return Ratio{given->numerator, given->denominator};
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
    Formula i = iota(to).to(DType::F32), n = extent(from, DType::F32);
    // A copy for each position keeps what follows from it in the same kernel.
    Formula m = extent(to, DType::F32).apply(BinaryKind::Max, i);
    Formula s = scaleFor(m);
    Formula zero = i.number(0), one = i.number(1), last = n - one;
    Formula centre = quotient(i + 0.5, s);
    Dim gaps = max(to - 1, 1);
    Formula isLong = m.compare(CompareKind::Gt, one);
    switch (op.getGrid()) {
    case ResizeGrid::HalfPixel:
      return centre - 0.5;
    case ResizeGrid::HalfPixelSymmetric: {
      Formula cut = one - quotient(m, exactProduct(s, n));
      // onnxruntime finishes this one in f64, for which two f32 stand in.
      Rounded middle = exactQuotient(builder, i + 0.5, s);
      Rounded sum = exactSum(middle.value - 0.5, exactProduct(n / 2, cut));
      return sum.value + (sum.lost + middle.lost);
    }
    case ResizeGrid::PytorchHalfPixel:
      return isLong.select(centre - 0.5, zero);
    case ResizeGrid::AlignCorners:
      return isLong.select(quotient(i * last, gaps), zero);
    case ResizeGrid::Asymmetric:
      return quotient(i, s);
    case ResizeGrid::TfHalfPixel:
      return centre;
    case ResizeGrid::Crop: {
      float start = (*op.getCrop())[0], end = (*op.getCrop())[1];
      Formula middle = exactProduct(last, i.number(0.5f * (start + end)));
      Formula first = exactProduct(last, i.number(start));
      Formula way = exactProduct(i, i.number(end - start)) * last;
      return isLong.select(first + quotient(way, gaps), middle);
    }
    }
    llvm_unreachable("unknown grid");
  }

  int64_t support() { return op.getMode() == ResizeMode::Linear ? 1 : 2; }

  /// How many taps lie on each side. Antialiasing widens the filter by the
  /// factor by which the axis shrinks.
  Dim reach() {
    if (!op.getAntialias())
      return support();
    if (scale != 0)
      return int64_t(std::ceil(support() / std::min(scale, 1.0)));
    auto [p, q] = *ratio();
    return max(ceilDiv(q * support(), max(p, 1)), support());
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
      distances = distances * scaleFor(extent(to, dtypeOf(Value(distances))))
                                  .apply(BinaryKind::Min, one);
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
  if (shapeOf(op.getInput())[op.getAxis()] == op.getSize()[0] &&
      expansion.copiesEqualExtents())
    return op.getInput();
  return expansion.isNearest() ? expansion.nearest() : expansion.interpolate();
}

} // namespace graphc::graph

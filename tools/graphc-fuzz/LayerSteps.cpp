// Contractions, and the patterns of networks that passes look for.
#include "passes/graph/Formula.h"
#include "passes/graph/Permutation.h"
#include "tools/graphc-fuzz/Generator.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

/// A contraction may take this many times a tensor's elements in products.
constexpr int64_t kWork = 64;

/// Widens bytes, or the 4-bit fields in them, as dialects/graph/Packing.h says.
Value quantised(Generator &g, ArrayRef<Dim> shape, DType dtype, double reach) {
  using enum BinaryKind;
  bool hasFields = mod(shape.back(), 2) == 0 && g.percent(50);
  Value codes;
  if (hasFields) {
    Dims pairs(shape);
    pairs.back() = floorDiv(pairs.back(), 2);
    pairs.push_back(1);
    Value bytes = g.constant(pairs, DType::U8, {0, 255});
    Value low = g.b.binary(And, bytes, g.b.splat(15, bytes));
    Value high = g.b.binary(ShiftRight, bytes, g.b.splat(4, bytes));
    codes = g.b.reshape(g.make<ConcatOp>(ValueRange{low, high}, shape.size()),
                        shape);
  } else {
    codes = g.constant(shape, g.oneOf({DType::I8, DType::U8}), {0, 255});
  }
  // Parameters for each row, or for each block along it.
  Dims blocks(shape);
  Dim size = g.oneOf<Dim>({4, 16, 32, shape.back()});
  if (size == 0 || mod(shape.back(), size) != 0)
    size = 1;
  blocks.back() = floorDiv(shape.back(), size);
  auto parameter = [&](Fill fill) {
    Dims each = blocks, all = blocks;
    each.push_back(1);
    all.push_back(size);
    return g.checked(
        g.b.reshape(g.b.broadcast(g.constant(each, dtype, fill), all), shape));
  };
  double levels = hasFields ? 16 : 256;
  Value values = g.b.cast(codes, dtype);
  if (g.percent(70))
    values = g.b.binary(Sub, values, parameter({0, levels - 1}));
  return g.checked(
      g.b.binary(Mul, values, parameter({reach / levels, 2 * reach / levels})));
}

/// Keeps the magnitude of what is summed over `depth`.
Value weights(Generator &g, ArrayRef<Dim> shape, DType dtype,
              const Dim &depth) {
  if (!isFloat(dtype))
    return g.fresh(shape, dtype);
  double reach =
      2 / std::sqrt(double(std::clamp<int64_t>(depth.range().hi, 1, 1024)));
  if (toConstants(shape) && g.percent(15))
    return quantised(g, shape, dtype, reach);
  return g.percent(50) ? g.constant(shape, dtype, {-reach, reach})
                       : g.fresh(shape, dtype, {-reach, reach});
}

Value swapLast(Generator &g, Value x) {
  return g.checked(g.b.transpose(x, swapLastTwo(rankOf(x))));
}

/// Biases, scales and activations along `axis`.
Value epilogue(Generator &g, Value x, int64_t axis) {
  using enum BinaryKind;
  Dims along(rankOf(x), 1);
  along[axis] = shapeOf(x)[axis];
  for (int64_t left = g.between(0, 3); left > 0; --left) {
    auto kind = g.oneOf({Add, Add, Sub, Mul, Div, Max});
    Value y = kind == Max
                  ? g.b.splat(0, x)
                  : g.constant(along, dtypeOf(x), {kind == Div ? 0.5 : -2, 2});
    x = g.checked(kind != Div && g.percent(20) ? g.b.binary(kind, y, x)
                                               : g.b.binary(kind, x, y));
  }
  return x;
}

Value project(Generator &g, Value x, const Dim &columns) {
  Dims shape = shapeOf(x), work = shape;
  work.push_back(columns);
  need(g.fits(work, kWork));
  Dim depth = shape.end()[-2] = shape.back();
  shape.back() = columns;
  Dims own = shape;
  if (g.percent(65))
    own.erase(own.begin(), own.end() - 2);
  bool isTransposed = g.percent(50);
  if (isTransposed)
    std::swap(own.back(), own.end()[-2]);
  Value w = weights(g, own, dtypeOf(x), depth);
  return g.make<MatmulOp>(
      x, g.b.broadcast(isTransposed ? swapLast(g, w) : w, shape));
}

Value matmul(Generator &g, Value x) {
  x = g.withRank(x, 2, 5);
  if (g.percent(15)) {
    Dims work = shapeOf(x);
    work.push_back(work.end()[-2]);
    need(g.fits(work, kWork));
    return g.make<MatmulOp>(x, swapLast(g, g.partner(x, dtypeOf(x))));
  }
  if (g.percent(15)) {
    Dims shape = shapeOf(x), work = shape;
    shape.back() = shape.end()[-2];
    work.push_back(shape.end()[-2] = g.extent());
    need(g.fits(work, kWork));
    return g.make<MatmulOp>(weights(g, shape, dtypeOf(x), shape.back()), x);
  }
  return epilogue(g, project(g, x, g.extent()), rankOf(x) - 1);
}

/// Several products of one input, which may be merged.
Value projections(Generator &g, Value x) {
  x = g.withRank(x, 2, 3);
  Dim columns = 8 * g.between(1, 5);
  auto next = [&] {
    return g.values.emplace_back(
        epilogue(g, project(g, x, columns), rankOf(x) - 1));
  };
  Value first = swapLast(g, next()), second = swapLast(g, next());
  return g.b.binary(BinaryKind::Mul, first, second);
}

Value convolve(Generator &g, Value x) {
  x = g.withRank(x, g.oneOf({3, 4, 4}), 5);
  bool isLast = g.percent(25), isTransposed = g.percent(30);
  int64_t channel = isLast ? rankOf(x) - 1 : 1;
  Dims shape = shapeOf(x), filter = shape, low, high;
  need(shape[channel].isConstant());
  int64_t channels = shape[channel].value();
  int64_t groups = g.oneOf<int64_t>({1, 1, 1, 1, 2, 4, channels});
  need(groups > 0 && channels % groups == 0);
  filter[0] = groups * (groups == channels && groups > 1 ? g.oneOf({1, 1, 2})
                                                         : g.fixedExtent());
  filter[channel] = channels / groups;
  Ints strides, dilations;
  int64_t usualTaps = g.oneOf({1, 2, 3, 3, 3, 4, 5}),
          usualStride = g.oneOf({1, 1, 2, 2, 3});
  bool isRegular = g.percent(50);
  for (int64_t axis : llvm::seq<int64_t>(1, rankOf(x))) {
    if (axis == channel)
      continue;
    int64_t taps = isRegular ? usualTaps : g.between(1, 4);
    filter[axis] = taps;
    strides.push_back(isRegular ? usualStride : g.between(1, 3));
    dilations.push_back(isRegular ? 1 : g.oneOf({1, 1, 2, 3}));
    for (Dims *side : {&low, &high})
      side->push_back(isRegular ? (taps - 1) / 2 : g.between(-isTransposed, 3));
    Dim span = (taps - 1) * dilations.back(),
        padding = low.back() + high.back();
    need(provablyLess(0, shape[axis]) &&
         provablyLessEqual(0, isTransposed
                                  ? (shape[axis] - 1) * strides.back() + span -
                                        padding
                                  : shape[axis] - 1 + padding - span));
  }
  shape[channel] = product(filter);
  need(g.fits(shape, kWork * 4));
  Value w =
      weights(g, filter, dtypeOf(x), product(ArrayRef(filter).drop_front()));
  Value y = isTransposed ? g.make<ConvTransposeOp>(x, w, strides, dilations,
                                                   low, high, groups, isLast)
                         : g.make<ConvOp>(x, w, strides, dilations, low, high,
                                          groups, isLast);
  return epilogue(g, y, channel);
}

/// Starts anew from an image or a matrix that fills several tiles.
Value largeContraction(Generator &g, Value x) {
  need(g.depth == 0);
  auto wide = [&] {
    return Dim(8 * g.between(1, 12) + g.oneOf({0, 0, 0, 1, -1}));
  };
  if (g.percent(50)) {
    Dims shape{g.percent(50) ? wide() : g.extent(), wide()};
    return epilogue(g, project(g, g.input(shape, dtypeOf(x)), wide()), 1);
  }
  auto side = [&] {
    return g.percent(20) ? g.extent() : Dim(g.between(3, 18));
  };
  Dims shape{g.between(1, 2), g.oneOf({3, 4, 8, 16, 24, 32, 64}), side(),
             side()};
  return convolve(g, g.input(shape, dtypeOf(x)));
}

Value softmax(Generator &g, Value x) {
  Ints axes = g.axesOf(x);
  return g.make<SoftmaxOp>(g.real(x), axes, g.percent(30));
}

Value normalize(Generator &g, Value input) {
  Formula x(g.b, g.real(input));
  Ints axes = g.axesOf(x);
  bool rms = g.percent(40);
  double epsilon = g.oneOf({1e-5, 1e-3, 0.25});
  if (g.percent(65))
    return epilogue(g, g.make<NormalizeOp>(x, axes, APFloat(epsilon), rms),
                    axes.back());
  if (!rms)
    x = x - x.reduce(ReduceKind::Mean, axes);
  Formula spread = (x * x).reduce(ReduceKind::Mean, axes) + epsilon;
  return g.percent(50) ? x / spread.apply(UnaryKind::Sqrt)
                       : x * spread.apply(UnaryKind::Rsqrt);
}

Value groupNorm(Generator &g, Value x) {
  x = g.real(g.withRank(x, 3, 5));
  Dims shape = shapeOf(x);
  int64_t groups = g.oneOf({1, 2, 4});
  std::optional<Dim> each = exactDiv(shape[1], groups);
  need(each.has_value());
  Dims flat{shape[0], groups, *each * product(ArrayRef(shape).drop_front(2))};
  Value y = g.make<NormalizeOp>(g.b.reshape(x, flat), Ints{2}, APFloat(1e-3));
  return epilogue(g, g.checked(g.b.reshape(y, shape)), 1);
}

Value spelledGelu(Generator &g, Value input) {
  Formula x(g.b, g.real(input));
  Formula curve =
      g.percent(50)
          ? (x / std::sqrt(2.0)).apply(UnaryKind::Erf)
          : ((x + x * x * x * 0.044715) * 0.7978845608).apply(UnaryKind::Tanh);
  return x * 0.5 * (curve + 1);
}

Value rotary(Generator &g, Value input) {
  Formula x(g.b, g.real(g.withRank(input, 2, 5)));
  int64_t last = rankOf(x) - 1;
  Dims table(ArrayRef<Dim>(shapeOf(x)).take_back(2));
  std::optional<Dim> half = exactDiv(table.back(), 2);
  need(half.has_value());
  bool isWhole = g.percent(50);
  if (!isWhole)
    table.back() = *half;
  Formula a(g.b, g.checked(g.b.slice(x, last, 0, *half))),
      b(g.b, g.checked(g.b.slice(x, last, *half, *half))),
      cos(g.b, g.fresh(table, dtypeOf(x))),
      sin(g.b, g.fresh(table, dtypeOf(x)));
  auto join = [&](Value first, Value second) {
    return Formula(g.b, g.make<ConcatOp>(ValueRange{first, second}, last));
  };
  if (!isWhole)
    return join(a * cos - b * sin, a * sin + b * cos);
  return x * cos + join(b.apply(UnaryKind::Neg), a) * sin;
}

Value embedding(Generator &g, Value x) {
  need(!isFloat(dtypeOf(x)) || g.percent(30));
  Dims table{g.between(1, 40), g.oneOf({64, 72, 128})};
  return g.b.gather(weights(g, table, DType::F32, 1), g.b.cast(x, DType::I32),
                    0);
}

Value attention(Generator &g, Value x) {
  Value query = g.real(g.withRank(x, 2, 4));
  DType dtype = dtypeOf(query);
  if (g.percent(60))
    query = project(g, query, g.oneOf({8, 16, 16, 32, 40, 64}));
  Dims keys = shapeOf(query), scores = keys;
  Dim queries = keys.end()[-2], head = keys.back();
  if (g.percent(50))
    keys.end()[-2] = g.extent();
  Dim count = scores.back() = keys.end()[-2];
  need(g.fits(scores, 2) && head.range().hi <= 300);
  auto operand = [&](ArrayRef<Dim> shape) {
    return ArrayRef<Dim>(shapeOf(query)) == shape && g.percent(30)
               ? g.partner(query, dtype)
               : g.fresh(shape, dtype);
  };
  Value key = operand(keys);
  if (g.percent(25))
    keys.back() = g.oneOf({1, 5, 8, 24, 64});
  Value value = operand(keys), mask;
  if (g.percent(40)) {
    Dims own = scores;
    for (Dim &extent : MutableArrayRef(own).drop_back())
      extent = g.percent(50) ? extent : 1;
    DType type = g.oneOf({dtype, DType::F32});
    mask = g.checked(
        g.b.broadcast(g.fresh(own, type, {-1, 1, Fill::Mask}), scores));
  }
  std::optional<Dim> offset;
  if (g.percent(40))
    offset = g.oneOf<Dim>({0, count - queries, -1, 3});
  double scale = 1 / std::sqrt(double(std::max<int64_t>(head.range().hi, 1)));
  bool guarded = g.percent(30);
  if (g.percent(65))
    return g.make<AttentionOp>(
        query, key, value, mask, APFloat(scale),
        offset ? DimsAttr::get(x.getContext(), *offset) : DimsAttr(), guarded);

  Formula s = Formula(g.b, g.make<MatmulOp>(query, swapLast(g, key))) * scale;
  if (mask)
    s = s + Formula(g.b, mask).to(dtype);
  if (offset) {
    Value last = g.b.binary(BinaryKind::Add, g.b.iota(queries, 1),
                            g.b.integer(*offset, DType::I32));
    Formula sees(
        g.b, g.checked(g.b.compare(CompareKind::Le, g.b.iota(count), last)));
    s = sees.select(s, s.number(-INFINITY));
  }
  Formula p(g.b, g.make<SoftmaxOp>(s, Ints{rankOf(s) - 1}));
  if (guarded)
    p = p.compare(CompareKind::Ne, p).select(p.number(0), p);
  return g.make<MatmulOp>(p, value);
}

} // namespace

ArrayRef<Step> layerSteps() {
  static const Step steps[] = {
      {matmul, 9},  {projections, 1}, {convolve, 10}, {largeContraction, 5},
      {softmax, 2}, {normalize, 3},   {groupNorm, 1}, {spelledGelu, 1},
      {rotary, 1},  {embedding, 1},   {attention, 4}};
  return steps;
}

} // namespace graphc::fuzz

// Steps of one primitive each, with any attributes that it takes.
#include "dialects/graph/GradientOps.h"
#include "dialects/graph/Indexing.h"
#include "dialects/graph/ShaderOp.h"
#include "tools/graphc-fuzz/Bounds.h"
#include "tools/graphc-fuzz/Generator.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

bool isFilled(const Dim &extent) { return provablyLess(0, extent); }

//===- Elementwise --------------------------------------------------------===//

Value unary(Generator &g, Value x) {
  using enum UnaryKind;
  auto kind = g.kindUpTo<UnaryKind>(getMaxEnumValForUnaryKind());
  if (!isFloat(dtypeOf(x)) && g.percent(70))
    kind = g.oneOf({Neg, Abs, Sign, Not});
  if (kind > Rsqrt)
    x = g.real(x);
  // Most operands are moved into the function's domain.
  if (llvm::is_contained({Sqrt, Rsqrt, Log, Log1p, Acosh}, kind) &&
      g.percent(80))
    x = g.b.binary(BinaryKind::Add, g.b.unary(Abs, x), g.b.splat(1.25, x));
  if (llvm::is_contained({Asin, Acos, Atanh}, kind) && g.percent(80))
    x = g.b.unary(Sin, x);
  return g.b.unary(kind, x);
}

Value binary(Generator &g, Value x) {
  using enum BinaryKind;
  auto kind = g.percent(55)
                  ? g.oneOf({Add, Add, Sub, Mul, Mul, Max})
                  : g.kindUpTo<BinaryKind>(getMaxEnumValForBinaryKind());
  if (kind == Pow && dtypeOf(x) == DType::F64)
    x = g.real(x);
  Value y = g.partner(x, dtypeOf(x));
  return g.percent(70) ? g.b.binary(kind, x, y) : g.b.binary(kind, y, x);
}

Value compare(Generator &g, Value x) {
  auto kind = g.kindUpTo<CompareKind>(getMaxEnumValForCompareKind());
  return g.b.compare(kind, x, g.partner(x, dtypeOf(x)));
}

Value select(Generator &g, Value x) {
  Value condition = g.percent(60) ? compare(g, x) : g.partner(x, DType::Bool);
  Value y = g.partner(x, dtypeOf(x));
  return g.percent(50) ? g.b.select(condition, x, y)
                       : g.b.select(condition, y, x);
}

Value convert(Generator &g, Value x) {
  return g.b.cast(x, g.percent(40) ? g.oneOf({DType::F32, DType::F16})
                                   : g.anyType());
}

Value bitcast(Generator &g, Value x) {
  DType to = g.anyType();
  for (int left = 20; left > 0 && byteSize(to) != byteSize(dtypeOf(x)); --left)
    to = g.anyType();
  return g.b.bitcast(x, to);
}

/// Combines `x` with its own positions or extents.
Value positions(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  Dim extent = shapeOf(x)[axis];
  Value y = g.percent(70) ? g.b.iota(extent, rankOf(x) - 1 - axis)
                          : g.make<ExtentOp>(ArrayRef(extent));
  auto kind = g.oneOf({BinaryKind::Add, BinaryKind::Mul, BinaryKind::Min});
  return g.b.binary(kind, x, g.b.cast(y, dtypeOf(x)));
}

Value gelu(Generator &g, Value x) {
  return g.make<GeluOp>(g.real(x), g.percent(50));
}

Value shader(Generator &g, Value x) {
  need(g.settings.engine == Engine::Vulkan);
  x = g.b.cast(x, DType::F32);
  return ShaderOp::create(g.builder, g.b.location, x.getType(), "negate", x, {},
                          Dims{product(shapeOf(x)), 1, 1},
                          g.builder.getStringAttr(kNegatingShader))
      .getResult(0);
}

//===- Data movement ------------------------------------------------------===//

Value transpose(Generator &g, Value x) {
  need(rankOf(x) > 1);
  Ints order = llvm::to_vector(llvm::seq(rankOf(x)));
  g.shuffle(order.begin(), order.end());
  return g.b.transpose(x, order);
}

/// Joins some axes, and splits factors off others.
Value reshape(Generator &g, Value x) {
  Dims shape;
  for (const Dim &extent : shapeOf(x))
    if (!shape.empty() && g.percent(35))
      shape.back() = shape.back() * extent;
    else
      shape.push_back(extent);
  for (int64_t left = g.between(0, 2); left > 0 && !shape.empty(); --left) {
    int64_t axis = g.between(0, std::ssize(shape) - 1);
    Dim factor = g.percent(70) ? g.oneOf({1, 2, 2, 3, 4, 8}) : g.extent();
    if (!isFilled(factor))
      continue;
    if (std::optional<Dim> rest = exactDiv(shape[axis], factor)) {
      shape[axis] = *rest;
      shape.insert(shape.begin() + axis + g.between(0, 1), factor);
    }
  }
  return g.b.reshape(x, shape);
}

Value broadcast(Generator &g, Value x) {
  Dims shape = shapeOf(x);
  if (!llvm::is_contained(shape, 1) || g.percent(30)) {
    shape.insert(shape.begin() + g.between(0, rankOf(x)), 1);
    x = g.b.reshape(x, shape);
  }
  for (Dim &extent : shape)
    if (extent == 1 && g.percent(80))
      extent = g.extent();
  return g.b.broadcast(x, shape);
}

Value slice(Generator &g, Value x) {
  Dims sizes = shapeOf(x), starts(sizes.size());
  Ints steps(sizes.size(), 1);
  for (int64_t axis : g.axesOf(x)) {
    Dim extent = sizes[axis];
    Dim skipped = g.percent(70) ? min(g.oneOf({0, 0, 1, 2, 4, 8}), extent - 1)
                                : floorDiv(extent, 2);
    skipped = max(skipped, 0);
    int64_t step = steps[axis] = g.oneOf({1, 1, 1, 1, 2, 3, -1, -1, -2});
    sizes[axis] = ceilDiv(extent - skipped, std::abs(step));
    if (g.percent(30))
      sizes[axis] = min(sizes[axis], g.extent());
    starts[axis] = step > 0 ? skipped : extent - 1 - skipped;
  }
  return g.make<SliceOp>(x, starts, sizes, steps);
}

/// A slice that a guard keeps inside its operand.
Value guardedSlice(Generator &g, Value x) {
  need(!g.symbols.empty() && g.depth == 0);
  int64_t axis = g.axisOf(x);
  Dim size = g.from(g.symbols), extent = shapeOf(x)[axis];
  need(size.range().hi <= extent.range().hi && !provablyLess(extent, size));
  GuardOp::create(g.builder, g.b.location, GuardKind::Le, Dims{size, extent},
                  "it must fit");
  return g.b.slice(x, axis, 0, size);
}

Value pad(Generator &g, Value x) {
  auto mode = g.percent(40) ? PadMode::Constant
                            : g.kindUpTo<PadMode>(getMaxEnumValForPadMode());
  Dims low(rankOf(x)), high = low;
  for (int64_t axis : g.axesOf(x)) {
    need(mode == PadMode::Constant || isFilled(shapeOf(x)[axis]));
    for (Dims *side : {&low, &high})
      (*side)[axis] = g.percent(10) ? g.extent() : g.oneOf({0, 0, 1, 1, 2, 4});
  }
  Value value =
      g.percent(50) ? g.b.scalar(0, dtypeOf(x)) : g.fresh({}, dtypeOf(x));
  return g.make<PadOp>(mode, x, value, low, high);
}

Value concat(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  SmallVector<Value> parts{x};
  for (int64_t left = g.percent(3) ? 34 : g.between(1, 3); left > 0; --left) {
    Dims shape = shapeOf(x);
    shape[axis] = g.extent();
    parts.push_back(g.percent(60) || !g.fits(shape)
                        ? g.partner(x, dtypeOf(x))
                        : g.fresh(shape, dtypeOf(x)));
  }
  g.shuffle(parts.begin(), parts.end());
  return g.make<ConcatOp>(parts, axis);
}

/// Some are negative or out of range, and some follow from positions.
Value indicesFor(Generator &g, const Dim &extent, ArrayRef<Dim> shape) {
  DType dtype = g.oneOf({DType::I32, DType::I64});
  if (shape.size() == 1 && g.percent(20))
    return g.b.binary(BinaryKind::Add, g.b.cast(g.b.iota(shape[0]), dtype),
                      g.b.integer(g.between(-1, 2), dtype));
  auto most =
      double(std::min<int64_t>(extent.range().hi, g.oneOf({8, 1 << 20})));
  return g.fresh(shape, dtype, {-most - 2, most + 1});
}

Value gather(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  Dims shape = shapeOf(x);
  Dim extent = shape[axis];
  need(isFilled(extent));
  if (g.percent(20)) {
    shape[axis] = g.extent();
    return takeAlongAxis(g.b, x, indicesFor(g, extent, shape), axis);
  }
  Value earlier = g.from(g.values);
  Value indices = g.percent(20) && !isFloat(dtypeOf(earlier))
                      ? g.b.cast(earlier, DType::I32)
                      : indicesFor(g, extent, g.shape(g.oneOf({0, 1, 1, 2})));
  return g.b.gather(x, indices, axis);
}

Value scatter(Generator &g, Value x) {
  auto kind = g.kindUpTo<ScatterKind>(getMaxEnumValForScatterKind());
  int64_t axis = g.axisOf(x);
  Dims shape = shapeOf(x);
  if (g.percent(50)) {
    Dim count = std::exchange(shape[axis], g.extent());
    Value input = g.fresh(shape, dtypeOf(x));
    return g.make<ScatterOp>(kind, input, indicesFor(g, shape[axis], count), x,
                             axis);
  }
  Dims taken = g.shape(g.oneOf({0, 1, 1, 2}));
  Value indices = indicesFor(g, shape[axis], taken);
  shape.insert(shape.erase(shape.begin() + axis), taken.begin(), taken.end());
  return g.make<ScatterOp>(kind, x, indices, g.fresh(shape, dtypeOf(x)), axis);
}

Value unfold(Generator &g, Value x) {
  int64_t axis = g.axisOf(x), taps = g.between(1, 4), stride = g.between(1, 3),
          dilation = g.between(1, 2);
  Dim room = shapeOf(x)[axis] - (taps - 1) * dilation;
  need(isFilled(room));
  return g.make<UnfoldOp>(x, axis, Dims{ceilDiv(room, stride), taps}, stride,
                          dilation);
}

Value resize(Generator &g, Value x) {
  auto mode = g.kindUpTo<ResizeMode>(getMaxEnumValForResizeMode());
  auto grid = g.kindUpTo<ResizeGrid>(getMaxEnumValForResizeGrid());
  int64_t axis = g.axisOf(x);
  Dim from = shapeOf(x)[axis], size = g.extent();
  need(isFilled(from) && dtypeOf(x) != DType::F64);
  double scale = 0;
  if (g.percent(60)) {
    int64_t quarters = g.oneOf({1, 2, 3, 6, 8, 8, 12});
    size = floorDiv(from * quarters, 4);
    scale = g.percent(50) ? double(quarters) / 4 : 0;
  }
  DenseF64ArrayAttr crop;
  if (grid == ResizeGrid::Crop)
    crop = g.builder.getDenseF64ArrayAttr({0.25, g.oneOf({0.75, 1.0})});
  bool excludes = g.percent(20), antialias = g.percent(20);
  return g.make<ResizeOp>(mode, grid, x, axis, ArrayRef(size), APFloat(scale),
                          APFloat(g.oneOf({-0.75, -0.5})), excludes, antialias,
                          crop);
}

//===- Reductions and order -----------------------------------------------===//

ReduceKind reduceKind(Generator &g) {
  return g.percent(30) ? ReduceKind::Sum
                       : g.kindUpTo<ReduceKind>(getMaxEnumValForReduceKind());
}

Value reduce(Generator &g, Value x) {
  ReduceKind kind = reduceKind(g);
  Value y = g.checked(g.b.reduce(kind, x, g.axesOf(x)));
  if (g.percent(60))
    return y;
  return g.b.binary(
      g.oneOf({BinaryKind::Sub, BinaryKind::Mul, BinaryKind::Min}), x,
      g.values.emplace_back(y));
}

/// No element is above the maximum, and not all are below it. That holds only
/// if every kernel rounds `x` alike.
Value compareWithPeak(Generator &g, Value x) {
  need(isFloat(dtypeOf(x)));
  Ints axes = g.axesOf(x);
  Value peak = g.b.reduce(ReduceKind::Max, x, axes);
  if (g.percent(30))
    g.values.push_back(peak);
  return g.b.binary(
      BinaryKind::Or, g.b.compare(CompareKind::Gt, x, peak),
      g.b.reduce(ReduceKind::Min, g.b.compare(CompareKind::Lt, x, peak), axes));
}

Value argReduce(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  need(isFilled(shapeOf(x)[axis]));
  auto kind = g.oneOf({ReduceKind::Min, ReduceKind::Max});
  return g.make<ArgReduceOp>(kind, x, axis, g.percent(50));
}

Value scan(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  ReduceKind kind = reduceKind(g);
  need(kind != ReduceKind::Mean);
  if (g.percent(70)) {
    bool exclusive = g.percent(30);
    return cumulate(g.b, kind, x, axis, exclusive, g.percent(30));
  }
  Value starts = g.fresh(shapeOf(x), DType::I32, {0, 1, Fill::Within});
  return g.make<ScanOp>(kind, x, cumulate(g.b, ReduceKind::Sum, starts, axis),
                        axis);
}

Value pool(Generator &g, Value x) {
  Dims sizes = shapeOf(x), low(sizes.size()), high = low;
  Ints window(sizes.size(), 1), strides = window, dilations = window;
  auto axes = g.axesOf(x);
  for (int64_t axis : llvm::drop_begin(axes, rankOf(x) > 3 && g.percent(50))) {
    bool isGlobal = sizes[axis].isConstant() && g.percent(15);
    window[axis] = isGlobal ? sizes[axis].value() : g.between(1, 4);
    if (!isGlobal) {
      strides[axis] = g.between(1, 3);
      dilations[axis] = g.oneOf({1, 1, 2});
      low[axis] = g.between(0, window[axis] - 1);
      high[axis] = g.between(0, window[axis] - 1);
    }
    Dim room = sizes[axis] + low[axis] + high[axis] -
               (window[axis] - 1) * dilations[axis];
    need(isFilled(room));
    // A last window that overhangs the padding is what rounding up gives.
    sizes[axis] =
        ceilDiv(room + g.percent(20) * (strides[axis] - 1), strides[axis]);
  }
  need(llvm::product_of(window) <= 300);
  return g.make<PoolOp>(g.kindUpTo<PoolKind>(getMaxEnumValForPoolKind()), x,
                        window, strides, dilations, low, high, sizes);
}

Value sort(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  if (g.percent(30)) {
    Dim k = min(shapeOf(x)[axis], g.between(1, 5));
    TopK top = topK(g.b, x, axis, k, g.percent(50));
    g.values.push_back(g.checked(top.positions));
    return top.values;
  }
  return g.make<SortOp>(x, axis, g.percent(50));
}

Value mergeRuns(Generator &g, Value x) {
  int64_t axis = g.axisOf(x), run = g.oneOf({1, 2, 4, 16});
  Value keys = g.b.cast(x, g.oneOf({DType::I32, DType::I64}));
  return g.make<MergeRunsOp>(keys, g.make<SortOp>(keys, axis, false, run), axis,
                             run);
}

Value search(Generator &g, Value x) {
  Value steps = g.fresh(g.shape(1), DType::I32, {0, 1, Fill::Within});
  return g.make<SearchOp>(cumulate(g.b, ReduceKind::Sum, steps, 0),
                          g.b.cast(x, DType::I32));
}

} // namespace

ArrayRef<Step> opSteps() {
  static const Step steps[] = {{unary, 8},     {binary, 14},
                               {compare, 1},   {select, 3},
                               {convert, 5},   {bitcast, 1, Step::NoGradient},
                               {positions, 2}, {shader, 1, Step::NoGradient},
                               {gelu, 1},      {transpose, 8},
                               {reshape, 8},   {broadcast, 3},
                               {slice, 5},     {guardedSlice, 2},
                               {pad, 4},       {concat, 4},
                               {gather, 3},    {scatter, 2},
                               {unfold, 1},    {resize, 2},
                               {reduce, 7},    {argReduce, 2},
                               {scan, 2},      {pool, 3},
                               {sort, 1},      {mergeRuns, 1},
                               {search, 1},    {compareWithPeak, 3}};
  return steps;
}

} // namespace graphc::fuzz

// Indices along several axes become row-major offsets along one.
#include "dialects/graph/Indexing.h"

#include <fmt/format.h>

#include <cmath>

using namespace mlir;

namespace graphc::graph {
namespace {

template <typename... Args>
Value refuse(GraphBuilder &g, fmt::format_string<Args...> format,
             Args &&...args) {
  emitError(g.location, fmt::format(format, std::forward<Args>(args)...));
  return {};
}

bool hasAxis(GraphBuilder &g, Value input, int64_t axis) {
  if (!input || (axis >= 0 && axis < rankOf(input)))
    return bool(input);
  refuse(g, "{} has no axis {}", pretty(shapeOf(input)), axis);
  return false;
}

/// In i32 or i64, with the negative ones counted from the end.
Value wrapIndex(GraphBuilder &g, Value index, const Dim &extent) {
  if (!index)
    return {};
  if (!isSignedInteger(dtypeOf(index)))
    return refuse(g, "indices must be signed integers, but are {}",
                  toString(dtypeOf(index)));
  DType dtype = dtypeOf(index) == DType::I64 ? DType::I64 : DType::I32;
  index = g.cast(index, dtype);
  return g.select(g.compare(CompareKind::Lt, index, g.integer(0, dtype)),
                  g.binary(BinaryKind::Add, index, g.integer(extent, dtype)),
                  index);
}

Value clampIndex(GraphBuilder &g, Value index, const Dim &extent) {
  if (!(index = wrapIndex(g, index, extent)))
    return {};
  DType dtype = dtypeOf(index);
  index = g.binary(BinaryKind::Max, index, g.integer(0, dtype));
  index = g.binary(BinaryKind::Min, index, g.integer(extent - 1, dtype));
  return g.cast(index, DType::I32);
}

/// Names rows of a tensor whose leading axes are merged, one axis at a time.
class Rows {
public:
  /// With `drops`, an index out of range names no row; otherwise it is clamped.
  Rows(GraphBuilder &g, Value input, bool drops)
      : g(g), input(input), shape(shapeOf(input)), drops(drops) {}

  /// These two describe the rows whole, and say whether the operands fit.
  bool nameElements(Value indices, int64_t axis);
  bool nameByCoordinates(Value indices, int64_t batchAxes);

  Value gather() { return g.gather(table(), offsets, 0); }
  Value scatter(ScatterKind kind, Value updates);

private:
  void addPosition(Value position);
  void addIndex(Value index);
  bool finish(ArrayRef<Dim> outer);
  Dim count() const { return product(ArrayRef(shape).take_front(merged)); }
  Dims withRowAxes(Dims outer) const {
    outer.append(shape.begin() + merged, shape.end());
    return outer;
  }
  Value table() { return g.reshape(input, withRowAxes({count()})); }

  GraphBuilder &g;
  Value input, offsets;
  Dims shape;
  bool drops;
  size_t merged = 0;
  SmallVector<Value> conditions;
};

void Rows::addPosition(Value position) {
  if (merged > 0) {
    Value extent = g.integer(shape[merged], DType::I32);
    position = g.binary(BinaryKind::Add,
                        g.binary(BinaryKind::Mul, offsets, extent), position);
  }
  offsets = position;
  ++merged;
}

void Rows::addIndex(Value index) {
  if (!drops)
    return addPosition(clampIndex(g, index, shape[merged]));
  Position position = toPosition(g, index, shape[merged]);
  conditions.push_back(position.isInside);
  addPosition(position.value);
}

bool Rows::finish(ArrayRef<Dim> outer) {
  if (merged == 0)
    offsets = g.integer(0, DType::I32);
  for (Value condition : conditions)
    offsets = g.select(condition, offsets, g.integer(count(), DType::I32));
  offsets = g.broadcast(offsets, outer);
  return offsets &&
         succeeded(g.require(
             GuardKind::Le, count(), INT32_MAX,
             fmt::format("{} has too many elements to index", pretty(shape))));
}

bool Rows::nameElements(Value indices, int64_t axis) {
  Dims outer = shapeOf(indices);
  if (outer.size() != shape.size())
    return bool(refuse(
        g, "the data {} and the indices {} must have the same number of axes",
        pretty(shape), pretty(outer)));
  for (int64_t at : llvm::seq(rankOf(input))) {
    if (at == axis) {
      addIndex(indices);
      continue;
    }
    if (failed(g.require(
            GuardKind::Le, outer[at], shape[at],
            fmt::format("the indices {} are larger than the data {} along "
                        "axis {}",
                        pretty(outer), pretty(shape), at))))
      return false;
    addPosition(g.iota(outer[at], rankOf(input) - 1 - at));
  }
  return finish(outer);
}

bool Rows::nameByCoordinates(Value indices, int64_t batchAxes) {
  Dims outer = shapeOf(indices);
  if (outer.empty() || !outer.back().isConstant())
    return bool(refuse(g, "the indices {} need a last axis of a fixed extent",
                       pretty(outer)));
  int64_t depth = outer.pop_back_val().value(), last = std::ssize(outer);
  if (batchAxes < 0 || batchAxes > last || batchAxes + depth > rankOf(input))
    return bool(
        refuse(g, "the indices {} with {} batch axes do not fit the data {}",
               pretty(shapeOf(indices)), batchAxes, pretty(shape)));
  for (int64_t axis : llvm::seq(batchAxes))
    addPosition(g.iota(shape[axis], last - 1 - axis));
  for (int64_t i = 0; i < depth && (i == 0 || offsets); ++i)
    addIndex(g.reshape(g.slice(indices, last, i, 1), outer));
  return finish(outer);
}

Value Rows::scatter(ScatterKind kind, Value updates) {
  Dims needed = withRowAxes(shapeOf(offsets));
  updates = g.respell(updates, needed,
                      fmt::format("updates has the shape {}, but {} is needed",
                                  pretty(shapeOf(updates)), pretty(needed)));
  return g.reshape(g.create<ScatterOp>(kind, table(), offsets, updates, 0),
                   shape);
}

Value flip(GraphBuilder &g, Value input, int64_t axis) {
  if (!input)
    return {};
  Dim extent = shapeOf(input)[axis];
  return g.slice(input, axis, extent - 1, extent, -1);
}

} // namespace

Position toPosition(GraphBuilder &g, Value index, const Dim &extent) {
  if (!(index = wrapIndex(g, index, extent)))
    return {};
  DType dtype = dtypeOf(index);
  Value fromStart = g.compare(CompareKind::Ge, index, g.integer(0, dtype));
  Value beforeEnd = g.compare(CompareKind::Lt, index, g.integer(extent, dtype));
  return {g.cast(index, DType::I32),
          g.binary(BinaryKind::And, fromStart, beforeEnd)};
}

Value takeAlongAxis(GraphBuilder &g, Value input, Value indices, int64_t axis) {
  if (!indices || !hasAxis(g, input, axis))
    return {};
  Rows rows(g, input, /*drops=*/false);
  return rows.nameElements(indices, axis) ? rows.gather() : Value();
}

Value scatterElements(GraphBuilder &g, ScatterKind kind, Value input,
                      Value indices, Value updates, int64_t axis) {
  if (!indices || !updates || !hasAxis(g, input, axis))
    return {};
  Rows rows(g, input, /*drops=*/true);
  return rows.nameElements(indices, axis) ? rows.scatter(kind, updates)
                                          : Value();
}

Value gatherND(GraphBuilder &g, Value input, Value indices, int64_t batchAxes) {
  if (!input || !indices)
    return {};
  Rows rows(g, input, /*drops=*/false);
  return rows.nameByCoordinates(indices, batchAxes) ? rows.gather() : Value();
}

Value scatterND(GraphBuilder &g, ScatterKind kind, Value input, Value indices,
                Value updates) {
  if (!input || !indices || !updates)
    return {};
  Rows rows(g, input, /*drops=*/true);
  return rows.nameByCoordinates(indices, 0) ? rows.scatter(kind, updates)
                                            : Value();
}

TopK topK(GraphBuilder &g, Value input, int64_t axis, const Dim &k,
          bool largest) {
  if (!hasAxis(g, input, axis))
    return {};
  Dim extent = shapeOf(input)[axis];
  std::string range = fmt::format("k is {}, but must be from 0 to {}",
                                  k.pretty(), extent.pretty());
  if (failed(g.require(GuardKind::Le, 0, k, range)) ||
      failed(g.require(GuardKind::Le, k, extent, range)))
    return {};
  // Read from its end, the ascending order of the flipped axis has NaN first
  // and equal elements in their own order.
  Value order = g.create<SortOp>(largest ? flip(g, input, axis) : input, axis);
  Value positions =
      largest ? g.binary(BinaryKind::Sub, g.integer(extent - 1, DType::I32),
                         g.slice(order, axis, extent - 1, k, -1))
              : g.slice(order, axis, 0, k);
  return {takeAlongAxis(g, input, positions, axis), positions};
}

Value cumulate(GraphBuilder &g, ReduceKind kind, Value input, int64_t axis,
               bool exclusive, bool reverse) {
  if (!hasAxis(g, input, axis))
    return {};
  Value x = reverse ? flip(g, input, axis) : input;
  if (exclusive) {
    x = g.padAxis(x, axis, 1, 0, g.constant(identityOf(kind, dtypeOf(input))));
    x = g.slice(x, axis, 0, shapeOf(input)[axis]);
  }
  x = g.create<ScanOp>(kind, x, Value(), axis);
  return reverse ? flip(g, x, axis) : x;
}

HostTensor identityOf(ReduceKind kind, DType dtype) {
  HostTensor identity(dtype, {});
  bool greatest = kind == ReduceKind::Min;
  if (!greatest && kind != ReduceKind::Max) {
    identity.setInteger(0, kind == ReduceKind::Prod);
  } else if (isFloat(dtype)) {
    identity.setFloat(0, greatest ? INFINITY : -INFINITY);
  } else if (isSignedInteger(dtype)) {
    int64_t largest = INT64_MAX >> (64 - 8 * byteSize(dtype));
    identity.setInteger(0, greatest ? largest : -largest - 1);
  } else {
    identity.setInteger(0, greatest ? -1 : 0);
  }
  return identity;
}

std::optional<ReduceKind> reductionOf(ScatterKind kind) {
  switch (kind) {
  case ScatterKind::Add:
    return ReduceKind::Sum;
  case ScatterKind::Mul:
    return ReduceKind::Prod;
  case ScatterKind::Min:
    return ReduceKind::Min;
  case ScatterKind::Max:
    return ReduceKind::Max;
  default:
    return std::nullopt;
  }
}

BinaryKind combinerOf(ReduceKind kind) {
  return kind == ReduceKind::Min    ? BinaryKind::Min
         : kind == ReduceKind::Max  ? BinaryKind::Max
         : kind == ReduceKind::Prod ? BinaryKind::Mul
                                    : BinaryKind::Add;
}

} // namespace graphc::graph

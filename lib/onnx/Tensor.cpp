#include "lib/onnx/Tensor.h"

#include "lib/onnx/Budget.h"
#include "lib/support/Limits.h"

namespace graphc::onnx {
namespace {

bool isOne(const Dim &extent) { return extent == Dim(1); }

void require(GraphBuilder &builder, graph::GuardKind kind, const Dim &a,
             const Dim &b, const std::string &message) {
  if (mlir::failed(builder.require(kind, a, b, message)))
    throw Refusal{};
}

/// Of two spellings of one extent, the one to keep.
const Dim &plainer(const Dim &a, const Dim &b) {
  if (a.isConstant() || b.isConstant())
    return a.isConstant() ? a : b;
  return b.asSymbol() && !a.asSymbol() ? b : a;
}

Tensor respell(const Tensor &x, ArrayRef<Dim> shape,
               const std::string &message) {
  return {x.builder(), x.builder().respell(x.value(), shape, message)};
}

} // namespace

Tensor::Tensor(GraphBuilder &builder, mlir::Value value)
    : owner(&builder), result(value) {
  if (!value)
    throw Refusal{};
  checkResultSize(shape());
}

int64_t Tensor::axis(int64_t axis) const { return normalizeAxis(axis, rank()); }

//===- Axes and extents ---------------------------------------------------===//

int64_t normalizeAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    refuse("there is no axis {} in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  if (axes.size() > limits::kRank)
    refuse("{} axes are named, and at most {} are supported", axes.size(),
           limits::kRank);
  Ints normalized;
  for (int64_t axis : axes) {
    if (llvm::is_contained(normalized, normalizeAxis(axis, rank)))
      refuse("axis {} is named twice", axis);
    normalized.push_back(normalizeAxis(axis, rank));
  }
  return normalized;
}

Ints axisRange(int64_t begin, int64_t end) {
  Ints axes;
  for (int64_t axis = begin; axis < end; ++axis)
    axes.push_back(axis);
  return axes;
}

int64_t fixedExtent(const Dim &extent, const char *what) {
  if (!extent.isConstant())
    refuse("{} is {}, but must be a fixed number", what, extent.pretty());
  return extent.value();
}

Dims broadcastShapes(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Dims shape(a);
  for (auto [extent, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(b)))
    if (!isOne(other))
      extent = isOne(extent) ? other : plainer(extent, other);
  return shape;
}

Dims join(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  Dims joined(a);
  joined.append(b.begin(), b.end());
  return joined;
}

void requireLessEqual(GraphBuilder &builder, const Dim &a, const Dim &b,
                      const std::string &message) {
  require(builder, graph::GuardKind::Le, a, b, message);
}

void requireEqual(GraphBuilder &builder, const Dim &a, const Dim &b,
                  const std::string &message) {
  require(builder, graph::GuardKind::Eq, a, b, message);
}

Tensor withShape(const Tensor &x, ArrayRef<Dim> shape, const char *what) {
  std::string message = text("{} has the shape {}, but must have {}", what,
                             pretty(x.shape()), pretty(shape));
  if (x.rank() != std::ssize(shape))
    refuse("{}", message);
  return respell(x, shape, message);
}

//===- Sources ------------------------------------------------------------===//

Tensor constant(GraphBuilder &builder, const HostTensor &value) {
  return {builder, builder.constant(value)};
}

Tensor scalar(GraphBuilder &builder, double value, DType dtype) {
  return {builder, builder.scalar(value, dtype)};
}

Tensor scalarOf(GraphBuilder &builder, const Dim &value, DType dtype) {
  return {builder, builder.integer(value, dtype)};
}

Tensor numberLike(const Tensor &like, const Dim &value) {
  return scalarOf(like.builder(), value, like.dtype());
}

Tensor vectorOf(GraphBuilder &builder, ArrayRef<Dim> values, DType dtype) {
  if (auto numbers = toConstants(values)) {
    HostTensor vector(dtype, {std::ssize(values)});
    for (auto [i, number] : llvm::enumerate(*numbers))
      vector.setInteger(i, number);
    return constant(builder, vector);
  }
  llvm::SmallVector<Tensor> parts;
  for (const Dim &value : values)
    parts.push_back(scalarOf(builder, value, dtype));
  return stack(parts, 0);
}

Tensor iota(GraphBuilder &builder, const Dim &size, int64_t trailing) {
  if (size.range().lo > INT32_MAX)
    refuse("an axis of {} elements is too large to index", size.pretty());
  return {builder, builder.iota(size, trailing)};
}

//===- Elementwise --------------------------------------------------------===//

Tensor Operand::beside(const Operand &other) const {
  if (tensor)
    return tensor;
  GraphBuilder &builder = other.tensor.builder();
  return {builder, builder.splat(number, other.tensor.value())};
}

Tensor unary(UnaryKind kind, const Tensor &x) {
  return {x.builder(), x.builder().unary(kind, x.value())};
}

Tensor binary(BinaryKind kind, const Operand &a, const Operand &b) {
  Tensor lhs = a.beside(b), rhs = b.beside(a);
  return {lhs.builder(), lhs.builder().binary(kind, lhs.value(), rhs.value())};
}

Tensor compare(CompareKind kind, const Operand &a, const Operand &b) {
  Tensor lhs = a.beside(b), rhs = b.beside(a);
  return {lhs.builder(), lhs.builder().compare(kind, lhs.value(), rhs.value())};
}

Tensor where(const Tensor &condition, const Operand &a, const Operand &b) {
  Tensor lhs = a.beside(b), rhs = b.beside(a);
  return {lhs.builder(),
          lhs.builder().select(condition.value(), lhs.value(), rhs.value())};
}

Tensor cast(const Tensor &x, DType dtype) {
  return {x.builder(), x.builder().cast(x.value(), dtype)};
}

Tensor widen(const Tensor &x) {
  bool isNarrow = x.dtype() == DType::F16 || x.dtype() == DType::BF16;
  return isNarrow ? cast(x, DType::F32) : x;
}

Tensor operator-(const Tensor &x) { return unary(UnaryKind::Neg, x); }
Tensor operator+(const Operand &a, const Operand &b) {
  return binary(BinaryKind::Add, a, b);
}
Tensor operator-(const Operand &a, const Operand &b) {
  return binary(BinaryKind::Sub, a, b);
}
Tensor operator*(const Operand &a, const Operand &b) {
  return binary(BinaryKind::Mul, a, b);
}
Tensor operator/(const Operand &a, const Operand &b) {
  return binary(BinaryKind::Div, a, b);
}
Tensor operator&(const Tensor &a, const Tensor &b) {
  return binary(BinaryKind::And, a, b);
}
Tensor operator|(const Tensor &a, const Tensor &b) {
  return binary(BinaryKind::Or, a, b);
}
Tensor operator<(const Operand &a, const Operand &b) {
  return compare(CompareKind::Lt, a, b);
}
Tensor operator<=(const Operand &a, const Operand &b) {
  return compare(CompareKind::Le, a, b);
}
Tensor operator>(const Operand &a, const Operand &b) {
  return compare(CompareKind::Gt, a, b);
}
Tensor operator>=(const Operand &a, const Operand &b) {
  return compare(CompareKind::Ge, a, b);
}
Tensor equal(const Operand &a, const Operand &b) {
  return compare(CompareKind::Eq, a, b);
}
Tensor isNaN(const Tensor &x) { return compare(CompareKind::Ne, x, x); }
Tensor minimum(const Operand &a, const Operand &b) {
  return binary(BinaryKind::Min, a, b);
}
Tensor maximum(const Operand &a, const Operand &b) {
  return binary(BinaryKind::Max, a, b);
}
Tensor clamp(const Tensor &x, const Operand &low, const Operand &high) {
  return minimum(maximum(x, low), high);
}

//===- Data movement, reductions and products -----------------------------===//

Tensor reshape(const Tensor &x, ArrayRef<Dim> shape) {
  checkResultSize(shape);
  return {x.builder(), x.builder().reshape(x.value(), shape)};
}

Tensor asScalar(const Tensor &x) {
  requireEqual(x.builder(), product(x.shape()), 1,
               text("a single number is needed, but the shape is {}",
                    pretty(x.shape())));
  return reshape(x, {});
}

Tensor withTrailingAxes(const Tensor &x, int64_t count) {
  return reshape(x, join(x.shape(), Dims(std::max<int64_t>(count, 0), 1)));
}

Tensor unsqueeze(const Tensor &x, ArrayRef<int64_t> axes) {
  Ints sorted = normalizeAxes(axes, x.rank() + axes.size());
  llvm::sort(sorted);
  Dims shape = x.shape();
  for (int64_t axis : sorted)
    shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor &x, ArrayRef<int64_t> axes) {
  Ints removed = normalizeAxes(axes, x.rank());
  Dims from = x.shape(), shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!llvm::is_contained(removed, axis))
      shape.push_back(from[axis]);
    else if (!isOne(from[axis]))
      requireEqual(x.builder(), from[axis], 1,
                   text("axis {} of {} can be removed only if its extent is 1",
                        axis, pretty(from)));
  }
  return reshape(x, shape);
}

Tensor mergeAxes(const Tensor &x, int64_t begin, int64_t end) {
  Dims from = x.shape();
  ArrayRef<Dim> all = from;
  Dims shape =
      join(all.take_front(begin), product(all.slice(begin, end - begin)));
  return reshape(x, join(shape, all.drop_front(end)));
}

Tensor splitAxis(const Tensor &x, int64_t axis, ArrayRef<Dim> extents) {
  axis = x.axis(axis);
  Dims from = x.shape();
  ArrayRef<Dim> all = from;
  requireEqual(x.builder(), all[axis], product(extents),
               text("axis {} of {} cannot be divided into {}", axis,
                    pretty(all), pretty(extents)));
  return reshape(
      x, join(join(all.take_front(axis), extents), all.drop_front(axis + 1)));
}

Tensor transpose(const Tensor &x, ArrayRef<int64_t> order) {
  if (std::ssize(order) != x.rank())
    refuse("the order {} does not name each axis of {} once",
           pretty(toDims(order)), pretty(x.shape()));
  return {x.builder(),
          x.builder().transpose(x.value(), normalizeAxes(order, x.rank()))};
}

Tensor moveAxis(const Tensor &x, int64_t from, int64_t to) {
  Ints order = axisRange(0, x.rank());
  order.erase(order.begin() + x.axis(from));
  order.insert(order.begin() + x.axis(to), x.axis(from));
  return transpose(x, order);
}

Tensor broadcastTo(const Tensor &x, ArrayRef<Dim> shape) {
  Dims from = x.shape();
  if (ArrayRef(from) == shape)
    return x;
  checkResultSize(shape);
  std::string message =
      text("cannot broadcast {} to {}", pretty(from), pretty(shape));
  if (from.size() > shape.size())
    refuse("{}", message);
  for (auto [extent, target] :
       llvm::zip(llvm::reverse(from), llvm::reverse(shape)))
    if (!isOne(extent))
      extent = target;
  return {x.builder(),
          x.builder().broadcast(respell(x, from, message).value(), shape)};
}

Tensor slice(const Tensor &x, int64_t axis, const Dim &start, const Dim &size,
             int64_t step) {
  return {x.builder(),
          x.builder().slice(x.value(), x.axis(axis), start, size, step)};
}

Tensor pick(const Tensor &x, int64_t axis, const Dim &position) {
  return squeeze(slice(x, axis, position, 1), {axis});
}

Tensor padAxis(const Tensor &x, int64_t axis, const Dim &low, const Dim &high,
               double value) {
  Dims lows(x.rank(), 0), highs(x.rank(), 0);
  lows[x.axis(axis)] = low;
  highs[x.axis(axis)] = high;
  return {x.builder(), x.builder().pad(x.value(), lows, highs, value)};
}

Tensor concat(ArrayRef<Tensor> parts, int64_t axis) {
  const Tensor &first = parts.front();
  axis = first.axis(axis);
  if (parts.size() == 1)
    return first;
  auto describe = [&](const Tensor &part) {
    return text(
        "cannot join {} and {} along axis {}: the other extents must be "
        "equal",
        pretty(first.shape()), pretty(part.shape()), axis);
  };
  Dims common = first.shape();
  for (const Tensor &part : parts) {
    if (part.rank() != first.rank())
      refuse("{}", describe(part));
    for (auto [extent, other] : llvm::zip(common, part.shape()))
      extent = plainer(extent, other);
  }
  llvm::SmallVector<mlir::Value> values;
  for (const Tensor &part : parts) {
    common[axis] = part.dim(axis);
    bool fits = part.shape() == common;
    values.push_back(
        (fits ? part : respell(part, common, describe(part))).value());
  }
  return {first.builder(), first.builder().create<graph::ConcatOp>(
                               mlir::ValueRange(values), uint64_t(axis))};
}

Tensor stack(ArrayRef<Tensor> parts, int64_t axis) {
  llvm::SmallVector<Tensor> slices;
  for (const Tensor &part : parts)
    slices.push_back(unsqueeze(part, {axis}));
  return concat(slices, axis);
}

Tensor gather(const Tensor &x, const Tensor &indices, int64_t axis) {
  return create<graph::GatherOp>(x, indices.value(), uint64_t(x.axis(axis)));
}

Tensor reduce(ReduceKind kind, const Tensor &x, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return x;
  Ints sorted = normalizeAxes(axes, x.rank());
  llvm::sort(sorted);
  return {x.builder(), x.builder().reduce(kind, x.value(), sorted)};
}

Tensor matmul(const Tensor &a, const Tensor &b) {
  if (a.rank() == 0 || b.rank() == 0)
    refuse("cannot multiply {} by {}: neither may be a scalar",
           pretty(a.shape()), pretty(b.shape()));
  if (b.rank() == 1)
    return squeeze(matmul(a, unsqueeze(b, {1})), {-1});
  if (a.rank() == 1)
    return squeeze(matmul(unsqueeze(a, {0}), b), {-2});

  Dim inner = plainer(a.dim(-1), b.dim(-2));
  Dims left = a.shape(), right = b.shape();
  std::string message =
      text("cannot multiply {} by {}: the inner dimensions, {} and {}, must be "
           "equal",
           pretty(left), pretty(right), a.dim(-1).pretty(), b.dim(-2).pretty());
  left.end()[-1] = right.end()[-2] = inner;
  Tensor lhs = respell(a, left, message), rhs = respell(b, right, message);
  Dims batch = broadcastShapes(ArrayRef(left).drop_back(2),
                               ArrayRef(right).drop_back(2));
  // One matrix for the whole batch: its rows make one larger product.
  if (b.rank() == 2 && a.rank() > 2)
    return reshape(matmul(mergeAxes(lhs, 0, a.rank() - 1), rhs),
                   join(batch, {a.dim(-2), b.dim(-1)}));
  lhs = broadcastTo(lhs, join(batch, ArrayRef(left).take_back(2)));
  rhs = broadcastTo(rhs, join(batch, ArrayRef(right).take_back(2)));
  return create<graph::MatmulOp>(lhs, rhs.value());
}

} // namespace graphc::onnx

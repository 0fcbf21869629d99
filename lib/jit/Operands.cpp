#include "lib/jit/Operands.h"

#include "lib/jit/Numbers.h"

namespace graphc {
namespace trace {
namespace {

DType signedOfSize(size_t bytes) {
  return bytes == 2 ? DType::I16 : bytes == 4 ? DType::I32 : DType::I64;
}

/// Bool, then integers, then floats.
int categoryOf(DType dtype) { return isInteger(dtype) + 2 * isFloat(dtype); }

} // namespace

int64_t resolveAxis(const char *name, int64_t axis, int64_t rank,
                    llvm::ArrayRef<int64_t> shape) {
  if (axis < -rank || axis >= rank)
    fail("{}: axis {} is out of range for the shape {}", name, axis,
         quote(shape));
  return axis < 0 ? axis + rank : axis;
}

Words resolveAxes(const char *name, const Axes &axes, const Tensor &x) {
  if (!axes.list)
    return llvm::to_vector(llvm::seq(x.ndim()));
  Words resolved;
  for (int64_t axis : *axes.list)
    resolved.push_back(resolveAxis(name, axis, x));
  llvm::sort(resolved);
  if (std::ranges::adjacent_find(resolved) != resolved.end())
    fail("{}: the axes {} name an axis of {} twice", name, quote(*axes.list),
         quote(x.shape()));
  return resolved;
}

Shape broadcastShapes(const char *name, llvm::ArrayRef<int64_t> a,
                      llvm::ArrayRef<int64_t> b) {
  Shape shape(std::max(a.size(), b.size()), 1);
  std::ranges::copy_backward(a, shape.end());
  for (auto [extent, other] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(b))) {
    if (extent != other && extent != 1 && other != 1)
      fail("{}: cannot broadcast {} with {}: the extents {} and {} must be "
           "equal, or one of them 1",
           name, quote(a), quote(b), extent, other);
    if (extent == 1)
      extent = other;
  }
  return shape;
}

Tensor broadcast(const char *name, Tensor x, Shape shape, DeviceRef device) {
  checkShape(name, shape);
  if (broadcastShapes(name, x.shape(), shape) != shape)
    fail("{}: cannot broadcast {} to {}", name, quote(x.shape()), quote(shape));
  return make(name,
              {.op = Op::Broadcast,
               .dtype = x.dtype(),
               .shape = shape,
               .extents = Words(shape.begin(), shape.end()),
               .device = nodeOf(x).device ? nullptr : std::move(device)},
              std::move(x));
}

DType promote(DType a, DType b) {
  if (a == b || categoryOf(a) != categoryOf(b))
    return categoryOf(a) > categoryOf(b) ? a : b;
  if (byteSize(a) < byteSize(b))
    std::swap(a, b);
  if (isFloat(a))
    return byteSize(a) == byteSize(b) ? DType::F32 : a;
  if (isSignedInteger(a) == isSignedInteger(b) ||
      (isSignedInteger(a) && byteSize(a) > byteSize(b)))
    return a;
  // A signed type must hold an unsigned one that is at least as wide.
  return byteSize(a) == 8 ? DType::F32 : signedOfSize(2 * byteSize(a));
}

DType promoteWeak(DType a, DType b) {
  DType dtype = promote(a, b);
  return isInteger(a) && isInteger(b) && isFloat(dtype) ? DType::U64 : dtype;
}

DType promote(const Tensor &a, const Tensor &b) {
  const Node &left = nodeOf(a), &right = nodeOf(b);
  if (left.isWeak && right.isWeak)
    return promoteWeak(left.dtype, right.dtype);
  if (left.isWeak == right.isWeak)
    return promote(left.dtype, right.dtype);
  DType weak = (left.isWeak ? left : right).dtype;
  DType strong = (left.isWeak ? right : left).dtype;
  return categoryOf(weak) > categoryOf(strong) ? weak : strong;
}

Tensor convert(const char *name, Tensor x, DType dtype) {
  const Node &node = nodeOf(x);
  if (isNumber(node))
    return convertNumber(name, std::move(x), dtype);
  if (node.dtype == dtype)
    return x;
  return make(name, {Op::Cast, 0, dtype, node.shape}, std::move(x));
}

Tensor toIndices(const char *name, Tensor indices) {
  DType dtype = indices.dtype();
  if (!isInteger(dtype))
    fail("{}: indices must be integers, not {}", name, toString(dtype));
  if (dtype == DType::U64)
    indices = minimum(std::move(indices), INT64_MAX);
  bool isLong = byteSize(dtype) == 8 || dtype == DType::U32;
  return convert(name, std::move(indices), isLong ? DType::I64 : DType::I32);
}

graph::ScatterKind scatterKindOf(ScatterMode mode, DType dtype) {
  static_assert(graph::ScatterKind(ScatterMode::Max) ==
                graph::ScatterKind::Max);
  if (dtype == DType::Bool && mode == ScatterMode::Add)
    mode = ScatterMode::Max;
  if (dtype == DType::Bool && mode == ScatterMode::Multiply)
    mode = ScatterMode::Min;
  return graph::ScatterKind(mode);
}

Tensor makeLike(const char *name, Op op, uint8_t kind, Tensor x,
                Words attributes) {
  return make(name, {op, kind, x.dtype(), x.shape(), std::move(attributes)},
              std::move(x));
}

} // namespace trace

int64_t Tensor::shape(int64_t axis) const {
  return shape()[trace::resolveAxis("shape", axis, *this)];
}

} // namespace graphc

#include "lib/jit/Operands.h"

#include "lib/support/Half.h"

#include <cstring>

namespace graphc {
namespace trace {
namespace {

/// Every element of every type, exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

Exact decode(uint64_t bits, DType dtype) {
  int spare = 64 - 8 * int(byteSize(dtype));
  switch (dtype) {
  case DType::F16:
    return halfToFloat(bits);
  case DType::BF16:
    return bfloatToFloat(bits);
  case DType::F32:
    return std::bit_cast<float>(uint32_t(bits));
  case DType::F64:
    return std::bit_cast<double>(bits);
  default:
    return isSignedInteger(dtype) ? Exact(int64_t(bits << spare) >> spare)
                                  : Exact(bits);
  }
}

bool fits(Exact value, DType integer) {
  bool isSigned = isSignedInteger(integer);
  Exact end = Exact(uint64_t{1} << (8 * byteSize(integer) - 1));
  return isSigned ? value > -end - 1 && value < end
                  : value > -1 && value < 2 * end;
}

/// For an integer type, `value` fits.
uint64_t encode(Exact value, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return value != 0;
  case DType::F16:
    return floatToHalf(float(value));
  case DType::BF16:
    return floatToBfloat(float(value));
  case DType::F32:
    return std::bit_cast<uint32_t>(float(value));
  case DType::F64:
    return std::bit_cast<uint64_t>(double(value));
  default:
    return (value < 0 ? uint64_t(int64_t(value)) : uint64_t(value)) &
           UINT64_MAX >> (64 - 8 * byteSize(dtype));
  }
}

Tensor makeScalar(Op op, Exact value, DType dtype, bool isWeak) {
  Tensor scalar =
      make("a number", {.op = op, .dtype = dtype, .isWeak = isWeak});
  Node &node = nodeOf(scalar);
  node.bits = encode(value, dtype);
  node.precise = double(value);
  return scalar;
}

Exact valueOf(const Node &scalar) {
  return scalar.isWeak && isFloat(scalar.dtype)
             ? scalar.precise
             : decode(scalar.bits, scalar.dtype);
}

/// A weak number, in the default type of its kind that holds it.
Tensor makeNumber(Exact value, DType kind) {
  if (isFloat(kind))
    kind = DType::F32;
  else if (isInteger(kind))
    kind = fits(value, DType::I32)   ? DType::I32
           : fits(value, DType::I64) ? DType::I64
                                     : DType::U64;
  return makeScalar(Op::Number, value, kind, /*isWeak=*/true);
}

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

DType promote(const Tensor &a, const Tensor &b) {
  const Node &left = nodeOf(a), &right = nodeOf(b);
  if (left.isWeak == right.isWeak)
    return promote(left.dtype, right.dtype);
  DType weak = (left.isWeak ? left : right).dtype;
  DType strong = (left.isWeak ? right : left).dtype;
  return categoryOf(weak) > categoryOf(strong) ? weak : strong;
}

Tensor convert(const char *name, Tensor x, DType dtype) {
  const Node &node = nodeOf(x);
  if (node.dtype == dtype)
    return x;
  // A number that is an argument of `jit` is converted on the host too, at each
  // replay, from all of its digits. Its stand-in remembers the argument.
  if (node.op == Op::Placeholder && node.isWeak && node.shape.empty()) {
    Tensor converted = make(
        name, {.op = Op::Placeholder, .dtype = dtype, .device = node.device});
    nodeOf(converted).inputs.push_back(std::move(x));
    return converted;
  }
  if (node.op != Op::Number && node.op != Op::Literal)
    return make(name, {Op::Cast, 0, dtype, node.shape}, std::move(x));
  Exact value = valueOf(node);
  if (isInteger(dtype) && !fits(value, dtype))
    fail("{}: the number {} does not fit {}", name, value, toString(dtype));
  return makeScalar(node.op, value, dtype, /*isWeak=*/false);
}

std::optional<Tensor>
computeOnHost(const Tensor &a, const Tensor &b, DType dtype,
              llvm::function_ref<Exact(Exact, Exact)> compute) {
  for (const Node *node : {&nodeOf(a), &nodeOf(b)})
    if (node->op != Op::Number || !node->isWeak || node->dtype == DType::Bool)
      return std::nullopt;
  Exact value = compute(valueOf(nodeOf(a)), valueOf(nodeOf(b)));
  if (isInteger(dtype) && !fits(value, DType::I64))
    return std::nullopt;
  return makeNumber(value, dtype);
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

Tensor literal(double value, DType dtype) {
  return makeScalar(Op::Literal, value, dtype, /*isWeak=*/true);
}

Tensor makeLike(const char *name, Op op, uint8_t kind, Tensor x,
                Words attributes) {
  return make(name, {op, kind, x.dtype(), x.shape(), std::move(attributes)},
              std::move(x));
}

} // namespace trace

Tensor Tensor::fromNumber(const void *number, DType dtype) {
  using namespace trace;
  uint64_t bits = 0;
  std::memcpy(&bits, number, byteSize(dtype));
  return makeNumber(decode(bits, dtype), dtype);
}

int64_t Tensor::shape(int64_t axis) const {
  return shape()[trace::resolveAxis("shape", axis, *this)];
}

} // namespace graphc

// Tensors from data, from rules and from random bits.
#include "graphc/random.hpp"
#include "lib/jit/DeviceState.h"
#include "lib/jit/Operands.h"

#include <numbers>

using namespace graphc::trace;
using graphc::detail::Access;

namespace graphc {
namespace {

void checkCount(const char *name, int64_t count) {
  if (count > INT32_MAX)
    fail("{}: {} elements are too many", name, count);
}

Tensor iota(const char *name, int64_t count, const Device &device) {
  checkCount(name, count);
  count = std::max<int64_t>(count, 0);
  return make(name, {.op = Op::Iota,
                     .dtype = DType::I32,
                     .shape = {count},
                     .extents = {count},
                     .device = Access::state(device)});
}

/// Refuses an end of a range that would wrap around.
void checkFits(int64_t end, DType dtype) {
  if (isInteger(dtype))
    convert("arange", end, dtype);
}

/// Rounds NumPy's f64 values down. The host does it, as a device may lack f64.
Tensor integerSpace(double start, double stop, int64_t count, DType dtype,
                    const Device &device) {
  checkCount("linspace", count);
  double step = (stop - start) / double(std::max<int64_t>(count - 1, 1));
  std::vector<double> values(count);
  for (auto [index, value] : llvm::enumerate(values)) {
    double offset = double(index) * step;
    value = std::floor(
        index > 0 && index + 1 == values.size() ? stop : offset + start);
  }
  if (count > 0)
    for (double end : {values.front(), values.back()})
      convert("linspace", end, dtype);
  return tensor(Array(values.data(), DType::F64, {count}).astype(dtype),
                device);
}

/// Each `stream` gives other words for the same key.
Tensor randomWords(const char *name, Tensor key, Shape shape,
                   int64_t stream = 0) {
  if (key.dtype() != DType::U32 || key.shape() != Shape{2})
    fail("{}: a key is u32[2], not {}{}", name, toString(key.dtype()),
         quote(key.shape()));
  return make(name,
              {Op::Random,
               0,
               DType::U32,
               shape,
               {stream},
               Words(shape.begin(), shape.end())},
              std::move(key));
}

/// The top `digits` bits of each word, as an f32 fraction.
Tensor fraction(Tensor words, int digits) {
  return astype(std::move(words) >> literal(32 - digits, DType::U32),
                DType::F32) *
         literal(std::ldexp(1, -digits), DType::F32);
}

constexpr int kF32Digits = 24;

void requireFloat(const char *name, DType dtype) {
  if (!isFloat(dtype))
    fail("{}: the type must be a float, not {}", name, toString(dtype));
}

} // namespace

void detail::checkElementCount(size_t count, const Shape &shape) {
  if (int64_t needed = checkShape("tensor", shape); size_t(needed) != count)
    fail("tensor: the shape {} has {} elements, but the data has {}",
         quote(shape), needed, count);
}

Tensor tensor(const void *data, DType dtype, Shape shape,
              const Device &device) {
  Tensor result = make("tensor", {.op = Op::Data,
                                  .dtype = dtype,
                                  .shape = std::move(shape),
                                  .device = Access::state(device)});
  Node &node = nodeOf(result);
  runtime::Bytes bytes(static_cast<const std::byte *>(data), node.byteCount());
  if (!data && !bytes.empty())
    fail("tensor: the data for the shape {} is null", quote(node.shape));
  if (dtype == DType::Bool &&
      llvm::any_of(bytes, [](std::byte byte) { return byte > std::byte{1}; }))
    fail("tensor: each byte of bool data must be 0 or 1");
  std::lock_guard lock(node.device->mutex);
  node.block = unwrap(node.device->stream().upload(bytes));
  return result;
}

Tensor full(Shape shape, Tensor value, DType dtype, const Device &device) {
  return broadcast("full", convert("full", std::move(value), dtype),
                   std::move(shape), Access::state(device));
}

Tensor zeros(Shape shape, DType dtype, const Device &device) {
  return broadcast("zeros", literal(0, dtype), std::move(shape),
                   Access::state(device));
}

Tensor ones(Shape shape, DType dtype, const Device &device) {
  return broadcast("ones", literal(1, dtype), std::move(shape),
                   Access::state(device));
}

Tensor zerosLike(const Tensor &like) {
  return zeros(like.shape(), like.dtype(), like.device());
}

Tensor onesLike(const Tensor &like) {
  return ones(like.shape(), like.dtype(), like.device());
}

Tensor arange(int64_t stop, DType dtype, const Device &device) {
  if (stop > 0)
    checkFits(stop - 1, dtype);
  return astype(iota("arange", stop, device), dtype);
}

Tensor arange(int64_t start, int64_t stop, int64_t step, DType dtype,
              const Device &device) {
  if (step == 0)
    fail("arange: the step must not be 0");
  __int128 distance = __int128(stop) - start + step - (step > 0 ? 1 : -1);
  auto count = int64_t(std::clamp<__int128>(distance / step, 0, INT64_MAX));
  if (count > 0 && count <= INT32_MAX) {
    checkFits(start, dtype);
    checkFits(int64_t(start + __int128(count - 1) * step), dtype);
  }
  bool isShort =
      llvm::all_of(Words{start, stop, step}, std::in_range<int32_t, int64_t>);
  Tensor positions =
      astype(iota("arange", count, device), isShort ? DType::I32 : DType::I64);
  return astype(std::move(positions) * step + start, dtype);
}

Tensor linspace(double start, double stop, int64_t count, DType dtype,
                const Device &device) {
  if (count < 0)
    fail("linspace: the count, {}, must not be negative", count);
  if (isInteger(dtype))
    return integerSpace(start, stop, count, dtype, device);
  Tensor positions = astype(iota("linspace", count, device),
                            dtype == DType::F64 ? dtype : DType::F32);
  int64_t last = std::max<int64_t>(count - 1, 1);
  Tensor values = positions * ((stop - start) / double(last)) + start;
  return astype(where(positions == last, stop, std::move(values)), dtype);
}

Tensor eye(int64_t size, DType dtype, const Device &device) {
  checkShape("eye", {size, size});
  Tensor positions = iota("eye", size, device);
  return astype(expandDims(positions, 1) == positions, dtype);
}

Tensor random::key(uint64_t seed, const Device &device) {
  return tensor({uint32_t(seed >> 32), uint32_t(seed)}, {2}, device);
}

Tensor random::split(Tensor key, int64_t count) {
  // A stream of its own, so that no new key equals numbers drawn from the old.
  return randomWords("random::split", std::move(key), {count, 2}, 2);
}

std::pair<Tensor, Tensor> random::split(Tensor key) {
  Tensor both = random::split(std::move(key), 2);
  return {both[0], both[1]};
}

Tensor random::bits(Tensor key, Shape shape) {
  return randomWords("random::bits", std::move(key), std::move(shape));
}

Tensor random::uniform(Tensor key, Shape shape, DType dtype) {
  constexpr const char *name = "random::uniform";
  requireFloat(name, dtype);
  // With more digits than the type has, rounding could give 1.
  int digits = dtype == DType::F16 ? 11 : dtype == DType::BF16 ? 8 : kF32Digits;
  return astype(
      fraction(randomWords(name, std::move(key), std::move(shape)), digits),
      dtype);
}

// The transform of Box and Muller.
Tensor random::normal(Tensor key, Shape shape, DType dtype) {
  constexpr const char *name = "random::normal";
  requireFloat(name, dtype);
  Tensor own = std::move(key);
  auto draw = [&](int64_t stream) {
    return fraction(randomWords(name, own, shape, stream), kF32Digits);
  };
  auto constant = [](double value) { return literal(value, DType::F32); };
  Tensor radius = sqrt(log1p(-draw(0)) * constant(-2));
  Tensor angle = (draw(1) - constant(0.5)) * constant(2 * std::numbers::pi);
  return astype(std::move(radius) * cos(std::move(angle)), dtype);
}

Tensor random::bernoulli(Tensor key, Shape shape, Tensor probability) {
  constexpr const char *name = "random::bernoulli";
  Tensor bound =
      broadcast(name, std::move(probability), shape, nodeOf(key).device);
  return fraction(randomWords(name, std::move(key), std::move(shape)),
                  kF32Digits) < std::move(bound);
}

Tensor random::integers(Tensor key, Shape shape, int32_t low, int32_t high) {
  constexpr const char *name = "random::integers";
  if (low >= high)
    fail("{}: there is no integer from {} up to {}", name, low, high);
  Tensor own = std::move(key);
  auto draw = [&](int64_t stream) {
    return astype(randomWords(name, own, shape, stream), DType::U64);
  };
  // The top of a 64-bit fraction times the span, so the bias is under 2^-32.
  Tensor span = int64_t(high) - low, shift = literal(32, DType::U64);
  span = convert(name, std::move(span), DType::U64);
  Tensor offset = (draw(0) * span + (draw(1) * span >> shift)) >> shift;
  return astype(std::move(offset), DType::I32) + low;
}

} // namespace graphc

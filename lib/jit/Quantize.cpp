// Quantised tensors, as compositions. `dequantize` has the form that
// dialects/graph/Packing.h describes, which keeps it inside its readers.
#include "graphc/quantize.hpp"

#include "lib/jit/Operands.h"

#include "llvm/Support/MathExtras.h"

using namespace graphc::trace;

namespace graphc {
namespace {

int64_t pieces(int64_t whole, int64_t piece) {
  return llvm::divideCeilSigned(whole, piece);
}

void checkFormat(const char *name, int bits, int64_t blockSize,
                 const Shape &shape) {
  if (bits != 4 && bits != 8)
    fail("{}: bits is {}, but must be 4 or 8", name, bits);
  if (blockSize < 0 || blockSize > INT32_MAX)
    fail("{}: blockSize is {}, but must be from 0 to {}", name, blockSize,
         INT32_MAX);
  if (shape.empty())
    fail("{}: the tensor must have an axis", name);
}

/// Checks that the parts fit together, and gives the axis of the blocks.
template <typename Part>
int64_t checkParts(const Quantized<Part> &x) {
  const char *name = "dequantize";
  checkFormat(name, x.bits, x.blockSize, x.shape);
  checkShape(name, x.shape);
  int64_t axis = resolveAxis(name, x.blockAxis, std::ssize(x.shape), x.shape);
  Shape bytes = x.shape, groups = x.shape;
  bytes.back() = pieces(bytes.back(), 8 / x.bits);
  if (x.blockSize)
    groups[axis] = pieces(groups[axis], x.blockSize);
  else
    for (auto [extent, given] : llvm::zip(groups, x.scales.shape()))
      extent = given == 1 ? 1 : extent;

  auto check = [&](const char *what, const Part &part, DType dtype,
                   const Shape &shape) {
    if (part.dtype() != dtype || part.shape() != shape)
      fail("{}: the {} are {}{}, but {} in {} bits needs {}{}", name, what,
           toString(part.dtype()), quote(part.shape()), quote(x.shape), x.bits,
           toString(dtype), quote(shape));
  };
  check("codes", x.codes, DType::U8, bytes);
  check("scales", x.scales, floatOf(x.scales.dtype()), groups);
  check("zero points", x.zeroPoints, DType::U8, groups);
  return axis;
}

/// Cuts an axis, or extends it with zeros.
Tensor withExtent(Tensor x, int64_t axis, int64_t extent) {
  int64_t missing = extent - x.shape(axis);
  if (missing == 0)
    return x;
  if (missing < 0) {
    std::vector<Slice> slices(axis + 1);
    slices.back().stop = extent;
    return slice(std::move(x), slices);
  }
  Shape before(x.ndim()), after = before;
  after[axis] = missing;
  return pad(std::move(x), before, after);
}

/// Makes [blocks, size] of an axis, whose last block is filled with zeros.
Tensor splitBlocks(Tensor x, int64_t axis, int64_t size) {
  Shape shape = x.shape();
  int64_t blocks = shape[axis] = pieces(shape[axis], size);
  shape.insert(shape.begin() + axis + 1, size);
  return reshape(withExtent(std::move(x), axis, blocks * size), shape);
}

Tensor joinBlocks(Tensor x, int64_t axis, int64_t extent) {
  return withExtent(flatten(std::move(x), axis, axis + 1), axis, extent);
}

Tensor byte(int value) { return literal(value, DType::U8); }

Tensor packPairs(Tensor codes) {
  int64_t last = codes.ndim() - 1;
  std::vector<Tensor> halves =
      split(splitBlocks(std::move(codes), last, 2), 2, -1);
  return squeeze(std::move(halves[0]) | (std::move(halves[1]) << byte(4)), -1);
}

Tensor unpackPairs(const Tensor &bytes, int64_t extent) {
  Tensor column = expandDims(bytes, -1);
  return joinBlocks(concatenate({column & byte(15), column >> byte(4)}, -1),
                    bytes.ndim() - 1, extent);
}

} // namespace

QuantizedTensor quantize(Tensor x, const QuantizeOptions &options) {
  const char *name = "quantize";
  QuantizedTensor result{.shape = x.shape(), .bits = options.bits};
  checkFormat(name, options.bits, options.blockSize, x.shape());
  DType dtype = x.dtype();
  if (!isFloat(dtype))
    fail("{}: it takes floats, not {}", name, toString(dtype));
  if (options.blockSize && !options.axis)
    fail("{}: blocks need an axis", name);
  int64_t axis = options.axis ? resolveAxis(name, *options.axis, x) : -1;

  DType wide = promote(dtype, DType::F32);
  Tensor values = astype(std::exchange(x, {}), wide);
  Shape shared;
  if (options.blockSize) {
    result.blockAxis = axis;
    result.blockSize = options.blockSize;
    values = splitBlocks(std::move(values), axis, options.blockSize);
    shared = {axis + 1};
  } else {
    for (int64_t other : llvm::seq(values.ndim()))
      if (other != axis)
        shared.push_back(other);
  }

  // Devices may flush a subnormal scale to zero.
  Tensor zero = literal(0, wide), top = literal((1 << options.bits) - 1, wide);
  Tensor tiny = literal(dtype == DType::F16 ? 0x1p-14 : 0x1p-126, wide);
  Tensor least = minimum(min(values, shared, true), zero);
  Tensor most = maximum(max(values, shared, true), zero);
  result.scales = astype(maximum(most / top - least / top, tiny), dtype);
  Tensor step = astype(result.scales, wide);
  Tensor origin = minimum(round(-least / step), top);
  result.zeroPoints = astype(origin, DType::U8);
  result.codes = astype(minimum(round(values / step) + origin, top), DType::U8);

  if (options.blockSize) {
    result.codes = joinBlocks(result.codes, axis, result.shape[axis]);
    result.scales = squeeze(result.scales, axis + 1);
    result.zeroPoints = squeeze(result.zeroPoints, axis + 1);
  }
  if (options.bits == 4)
    result.codes = packPairs(result.codes);
  return result;
}

Tensor dequantize(const QuantizedTensor &x) {
  int64_t axis = checkParts(x);
  auto repeat = [&](Tensor parameter) {
    if (!x.blockSize)
      return parameter;
    Shape shape = parameter.shape();
    shape.insert(shape.begin() + axis + 1, x.blockSize);
    return joinBlocks(broadcastTo(expandDims(parameter, axis + 1), shape), axis,
                      x.shape[axis]);
  };
  DType dtype = x.scales.dtype();
  Tensor codes = x.bits == 4 ? unpackPairs(x.codes, x.shape.back()) : x.codes;
  return (astype(codes, dtype) - repeat(astype(x.zeroPoints, dtype))) *
         repeat(x.scales);
}

Array dequantize(const QuantizedArray &x) {
  int64_t axis = checkParts(x);
  std::vector<double> scales = x.scales.toVector<double>();
  std::vector<double> values(checkShape("dequantize", x.shape));
  const auto *codes = x.codes.data<uint8_t>();
  const auto *zeroPoints = x.zeroPoints.data<uint8_t>();
  const Shape &groups = x.scales.shape();
  for (auto [offset, value] : llvm::enumerate(values)) {
    int64_t group = 0, stride = 1, rest = int64_t(offset);
    for (int64_t i : llvm::reverse(llvm::seq(std::ssize(groups)))) {
      int64_t size = i == axis && x.blockSize ? x.blockSize : 1;
      group += rest % x.shape[i] / size % groups[i] * stride;
      stride *= groups[i];
      rest /= x.shape[i];
    }
    auto [row, column] = std::div(int64_t(offset), x.shape.back());
    int64_t bit = (row * x.codes.shape().back()) * 8 + column * x.bits;
    int code = codes[bit / 8] >> bit % 8 & ((1 << x.bits) - 1);
    value = (code - zeroPoints[group]) * scales[group];
  }
  return Array(values.data(), DType::F64, x.shape).astype(x.scales.dtype());
}

} // namespace graphc

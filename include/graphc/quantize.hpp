// Floats as 4- or 8-bit codes, each of which stands for
//
//   (code - zeroPoint) * scale
#pragma once

#include "graphc/ops.hpp"
#include "graphc/read.hpp"

#include <tuple>

namespace graphc {

/// Which elements share a scale and a zero point, as in ONNX: without an
/// `axis`, all; with one, those at each of its positions; with a `blockSize`
/// too, each run of that many along it.
struct QuantizeOptions {
  /// 4 or 8.
  int bits = 8;
  std::optional<std::int64_t> axis = {};
  std::int64_t blockSize = 0;
};

/// `Part` is Tensor, Array, or a position among a transaction's results.
template <typename Part>
struct Quantized {
  /// u8. Codes of 4 bits share a byte along the last axis, the low bits first.
  Part codes = {};
  /// Floats and u8, of one shape. Without blocks it broadcasts to `shape`;
  /// with them it is `shape` with the number of blocks on `blockAxis`.
  Part scales = {}, zeroPoints = {};
  /// Of the floats.
  Shape shape = {};
  int bits = 8;
  std::int64_t blockAxis = 0, blockSize = 0;

  /// The same format, with each part converted.
  template <typename Convert>
  auto map(Convert convert) const {
    return Quantized<decltype(convert(codes))>{
        convert(codes), convert(scales), convert(zeroPoints), shape, bits,
        blockAxis,      blockSize};
  }

  /// This makes it an argument or a result that `jit` takes.
  template <typename F>
  void visit(F &&f) {
    f("codes", codes), f("scales", scales), f("zeroPoints", zeroPoints);
    f("shape", shape), f("bits", bits);
    f("blockAxis", blockAxis), f("blockSize", blockSize);
  }
};

using QuantizedTensor = Quantized<Tensor>;
using QuantizedArray = Quantized<Array>;

/// Spreads each group's range, extended to zero, over all codes. The scales
/// have the type of `x`.
GRAPHC_EXPORT QuantizedTensor quantize(Tensor x,
                                       const QuantizeOptions &options = {});

/// Of the type of the scales. As a temporary that is passed to `take`, or as
/// the weights to `matmul` or `conv`, it is unpacked inside that kernel.
GRAPHC_EXPORT Tensor dequantize(const QuantizedTensor &x);
/// The same on the host.
GRAPHC_EXPORT Array dequantize(const QuantizedArray &x);

/// `a` times `b`, or times `b` with its last two axes swapped.
inline Tensor matmul(Tensor a, const QuantizedTensor &b,
                     bool transposed = false) {
  return matmul(std::move(a),
                transposed ? swapAxes(dequantize(b), -1, -2) : dequantize(b));
}

/// Copies it to a device.
inline QuantizedTensor tensor(const QuantizedArray &x,
                              const Device &device = {}) {
  return x.map([&](const Array &part) { return tensor(part, device); });
}

/// The value for which `Transaction::add` gave `positions`.
inline QuantizedArray resultAt(const std::vector<Array> &results,
                               const Quantized<std::size_t> &positions) {
  return positions.map(
      [&](std::size_t position) { return results.at(position); });
}

namespace detail {

/// Converts a plain value, or each part of a quantised one.
template <typename Value, typename Convert>
auto mapParts(const Value &value, Convert convert) {
  return convert(value);
}
template <typename Part, typename Convert>
auto mapParts(const Quantized<Part> &value, Convert convert) {
  return value.map(convert);
}

template <typename... Values>
using IfAnyQuantized =
    std::enable_if_t<(std::is_same_v<Values, QuantizedTensor> || ...), int>;

} // namespace detail

/// With a quantised tensor among them, several values come back as a tuple.
template <typename... Values, detail::IfAnyQuantized<Values...> = 0>
auto readAsync(const Values &...values) {
  std::vector<Tensor> parts;
  auto add = [&](const Tensor &part) {
    parts.push_back(part);
    return parts.size() - 1;
  };
  auto assemble = [positions = std::make_tuple(detail::mapParts(
                       values, add)...)](const std::vector<Array> &results) {
    auto at = [&](std::size_t position) { return results[position]; };
    auto collect = [&](const auto &...each) {
      if constexpr (sizeof...(each) == 1)
        return detail::mapParts(each..., at);
      else
        return std::make_tuple(detail::mapParts(each, at)...);
    };
    return std::apply(collect, positions);
  };
  return detail::futureOf<decltype(assemble({}))>(parts, assemble);
}

template <typename... Values, detail::IfAnyQuantized<Values...> = 0>
auto read(const Values &...values) {
  return readAsync(values...).get();
}

/// Submits the work, after which only the packed form takes memory.
inline void eval(const QuantizedTensor &x) {
  eval(x.codes, x.scales, x.zeroPoints);
}

} // namespace graphc

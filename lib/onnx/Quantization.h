// The arithmetic that quantised operators share.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

/// The fields of `bits` in each of `bytes`, low bits first, along the last
/// axis, of which `count` are kept. Those of i8 bytes are signed.
Tensor unpackFields(const Tensor &bytes, int64_t bits, const Dim &count);

/// An input that may also be a weight of 2- or 4-bit integers; else absent.
Tensor integerInput(const Node &node, size_t index);

/// A scale or zero point for all of `x` or each position along `axis`, shaped
/// to broadcast over it. An absent one stays absent.
Tensor alongAxis(const Tensor &parameter, const Tensor &x, int64_t axis);

/// The same for each block of `size` positions along `axis`.
Tensor repeatBlocks(const Tensor &parameter, const Tensor &x, int64_t axis,
                    int64_t size);

/// (x - zeroPoint) * scale, of the scale's type. The zero point may be absent.
Tensor dequantize(const Tensor &x, const Tensor &scale,
                  const Tensor &zeroPoint);
/// The same with parameters for each block of `size` positions along `axis`.
Tensor dequantizeBlocks(const Tensor &x, const Tensor &scale,
                        const Tensor &zeroPoint, int64_t axis, int64_t size);

/// Rounds halves to even, and saturates.
Tensor roundTo(DType dtype, const Tensor &x, const Operand &zeroPoint);

/// `x` as i32, less its zero point, which may be absent and lies along `axis`.
Tensor centred(const Tensor &x, const Tensor &zeroPoint, int64_t axis);
/// A parameter of a matrix, for all of it or each position along `axis`.
Tensor matrixParameter(const Tensor &parameter, const Tensor &matrix,
                       int64_t axis);

/// An integer tensor with its parameters.
struct Quantized {
  Tensor values, scale, zeroPoint;
};

/// The product in floats, of the type of the scales, from exact integer sums.
Tensor matmul(const Quantized &a, const Quantized &b);

} // namespace graphc::onnx

// These compositions have the form that dialects/graph/Packing.h describes,
// which is what keeps weights packed.
#include "lib/onnx/Quantization.h"

namespace graphc::onnx {
namespace {

bool isSingle(const Tensor &parameter) {
  return product(parameter.shape()) == Dim(1);
}

/// Symmetric quantisers write such zero points, which would cost a subtraction.
bool isAllZero(const Tensor &parameter) {
  mlir::Value value = parameter.value();
  while (auto view = value.getDefiningOp<graph::ViewOpInterface>())
    value = view->getOperand(0);
  auto constant = value.getDefiningOp<graph::ConstantOp>();
  if (!constant)
    return false;
  HostTensor tensor = constant.getTensor();
  return llvm::all_of(ArrayRef(tensor.data(), tensor.byteCount()),
                      [](char byte) { return byte == 0; });
}

Tensor lessZeroPoint(const Tensor &x, const Tensor &zeroPoint) {
  if (!zeroPoint || isAllZero(zeroPoint))
    return x;
  return x - cast(zeroPoint, x.dtype());
}

} // namespace

Tensor unpackFields(const Tensor &bytes, int64_t bits, const Dim &count) {
  using enum BinaryKind;
  if (bytes.dtype() != DType::U8 && bytes.dtype() != DType::I8)
    refuse("packed values must be bytes, but are {}", toString(bytes.dtype()));
  auto shift = [](BinaryKind kind, const Tensor &x, int64_t distance) {
    return distance ? binary(kind, x, double(distance)) : x;
  };
  // Each field is an expression of its own, so a kernel's shifts are constant.
  Tensor column = withTrailingAxes(bytes, 1);
  llvm::SmallVector<Tensor> fields;
  for (int64_t low = 0; low < 8; low += bits) {
    int64_t above = 8 - low - bits;
    if (bytes.dtype() == DType::I8 || above == 0)
      fields.push_back(
          shift(ShiftRight, shift(ShiftLeft, column, above), 8 - bits));
    else
      fields.push_back(
          binary(And, shift(ShiftRight, column, low), (1 << bits) - 1));
  }
  Tensor all = mergeAxes(concat(fields, -1), bytes.rank() - 1, column.rank());
  requireLessEqual(bytes.builder(), count, all.dim(-1),
                   text("{} holds fewer than {} values of {} bits in a row",
                        pretty(bytes.shape()), count.pretty(), bits));
  return slice(all, -1, 0, count);
}

Tensor integerInput(const Node &node, size_t index) {
  Tensor packed = node.packedInput(index);
  return packed ? packed : node.optionalInput(index);
}

Tensor alongAxis(const Tensor &parameter, const Tensor &x, int64_t axis) {
  if (!parameter)
    return parameter;
  if (isSingle(parameter))
    return asScalar(parameter);
  return withTrailingAxes(
      withShape(parameter, {x.dim(axis)}, "a scale or zero point"),
      x.rank() - 1 - x.axis(axis));
}

Tensor repeatBlocks(const Tensor &parameter, const Tensor &x, int64_t axis,
                    int64_t size) {
  if (!parameter || isSingle(parameter))
    return alongAxis(parameter, x, axis);
  axis = x.axis(axis);
  Dims shape = x.shape();
  shape[axis] = ceilDiv(shape[axis], size);
  Tensor blocks = unsqueeze(
      withShape(parameter, shape, "a scale or zero point"), {axis + 1});
  shape.insert(shape.begin() + axis + 1, size);
  return slice(mergeAxes(broadcastTo(blocks, shape), axis, axis + 2), axis, 0,
               x.dim(axis));
}

Tensor dequantize(const Tensor &x, const Tensor &scale,
                  const Tensor &zeroPoint) {
  if (!isFloat(scale.dtype()))
    refuse("a scale must be a float, but is {}", toString(scale.dtype()));
  // Every float type holds the difference of two bytes, and short scales then
  // stay short in memory.
  Tensor factor = byteSize(x.dtype()) == 1 ? scale : widen(scale);
  Tensor values = lessZeroPoint(cast(x, factor.dtype()), zeroPoint);
  return cast(values * factor, scale.dtype());
}

Tensor dequantizeBlocks(const Tensor &x, const Tensor &scale,
                        const Tensor &zeroPoint, int64_t axis, int64_t size) {
  // A cast before the repeats is done once for each block.
  Tensor zero = zeroPoint && isAllZero(zeroPoint) ? Tensor() : zeroPoint;
  if (zero && byteSize(x.dtype()) == 1 && isFloat(scale.dtype()))
    zero = cast(zero, scale.dtype());
  return dequantize(x, repeatBlocks(scale, x, axis, size),
                    repeatBlocks(zero, x, axis, size));
}

Tensor roundTo(DType dtype, const Tensor &x, const Operand &zeroPoint) {
  if (!isInteger(dtype))
    refuse("cannot quantise to {}", toString(dtype));
  return cast(unary(UnaryKind::Round, x) + zeroPoint, dtype);
}

Tensor matrixParameter(const Tensor &parameter, const Tensor &matrix,
                       int64_t axis) {
  return parameter && parameter.rank() > 1 ? parameter
                                           : alongAxis(parameter, matrix, axis);
}

Tensor centred(const Tensor &x, const Tensor &zeroPoint, int64_t axis) {
  if (!isInteger(x.dtype()))
    refuse("quantised values must be integers, but are {}",
           toString(x.dtype()));
  return lessZeroPoint(cast(x, DType::I32),
                       matrixParameter(zeroPoint, x, axis));
}

Tensor matmul(const Quantized &a, const Quantized &b) {
  Tensor left = centred(a.values, a.zeroPoint, -2);
  Tensor sums = matmul(left, centred(b.values, b.zeroPoint, -1));
  Tensor scale = matrixParameter(widen(a.scale), sums, -2);
  scale = scale * matrixParameter(widen(b.scale), sums, -1);
  return cast(cast(sums, scale.dtype()) * scale, b.scale.dtype());
}

} // namespace graphc::onnx

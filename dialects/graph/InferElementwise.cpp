// Type inference for sources, elementwise ops and composites.
#include "dialects/graph/Inference.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {

static bool accepts(UnaryKind kind, DType dtype) {
  switch (kind) {
  case UnaryKind::Neg:
  case UnaryKind::Abs:
  case UnaryKind::Sign:
    return dtype != DType::Bool;
  case UnaryKind::Not:
    return !isFloat(dtype);
  default:
    return isFloat(dtype);
  }
}

static bool accepts(BinaryKind kind, DType dtype) {
  switch (kind) {
  case BinaryKind::Min:
  case BinaryKind::Max:
    return true;
  case BinaryKind::And:
  case BinaryKind::Or:
  case BinaryKind::Xor:
    return !isFloat(dtype);
  case BinaryKind::ShiftLeft:
  case BinaryKind::ShiftRight:
    return isInteger(dtype);
  default:
    return dtype != DType::Bool;
  }
}

GRAPHC_INFER(IotaOp) {
  if (!infer.haveEntries("the size", op.getSize().size(), 1))
    return failure();
  return infer.give(op.getSize(), DType::I32);
}

GRAPHC_INFER(ExtentOp) {
  if (!infer.haveEntries("the value", op.getValue().size(), 1))
    return failure();
  return infer.give({}, DType::I64);
}

GRAPHC_INFER(UnaryOp) {
  Value input = op.getInput();
  if (!infer.takes(stringifyEnum(op.getKind()), input,
                   accepts(op.getKind(), dtypeOf(input))))
    return failure();
  return infer.giveTypeOf(input);
}

GRAPHC_INFER(BinaryOp) {
  StringRef name = stringifyEnum(op.getKind());
  Value lhs = op.getLhs();
  if (!infer.haveOneElementType(name, lhs, op.getRhs()) ||
      !infer.haveOneShape(name, lhs, op.getRhs()) ||
      !infer.takes(name, lhs, accepts(op.getKind(), dtypeOf(lhs))))
    return failure();
  return infer.giveTypeOf(lhs);
}

GRAPHC_INFER(CompareOp) {
  if (!infer.haveOneElementType("a comparison", op.getLhs(), op.getRhs()) ||
      !infer.haveOneShape("a comparison", op.getLhs(), op.getRhs()))
    return failure();
  return infer.give(shapeOf(op.getLhs()), DType::Bool);
}

GRAPHC_INFER(SelectOp) {
  if (DType dtype = dtypeOf(op.getCondition()); dtype != DType::Bool)
    return infer.fail("the condition must be bool, not {}", toString(dtype));
  if (!infer.haveOneElementType("select", op.getLhs(), op.getRhs()) ||
      !infer.haveOneShape("select", op.getLhs(), op.getRhs()) ||
      !infer.haveOneShape("select", op.getCondition(), op.getLhs()))
    return failure();
  return infer.giveTypeOf(op.getLhs());
}

static LogicalResult inferCast(Value input, Type to, Inference &infer) {
  if (!to.isIntOrFloat() || !isGraphTensor(RankedTensorType::get({}, to)))
    return infer.fail("the target of a cast must be a supported element type");
  return infer.give(shapeOf(input), dtypeOf(to));
}

GRAPHC_INFER(CastOp) { return inferCast(op.getInput(), op.getTo(), infer); }

GRAPHC_INFER(BitcastOp) {
  if (failed(inferCast(op.getInput(), op.getTo(), infer)))
    return failure();
  DType from = dtypeOf(op.getInput()), to = dtypeOf(op.getTo());
  if (byteSize(from) != byteSize(to) || from == DType::Bool ||
      to == DType::Bool)
    return infer.fail("cannot read the bits of {} as {}: the types must be "
                      "equally wide, and not bool",
                      toString(from), toString(to));
  return success();
}

static LogicalResult inferOverAxes(StringRef name, Value input,
                                   ArrayRef<int64_t> axes, Inference &infer) {
  if (!infer.takes(name, input, isFloat(dtypeOf(input))) ||
      !infer.areAscendingAxes(axes, input))
    return failure();
  return infer.giveTypeOf(input);
}

GRAPHC_INFER(SoftmaxOp) {
  return inferOverAxes("softmax", op.getInput(), op.getAxes(), infer);
}

GRAPHC_INFER(NormalizeOp) {
  return inferOverAxes("normalization", op.getInput(), op.getAxes(), infer);
}

GRAPHC_INFER(GeluOp) { return inferOverAxes("gelu", op.getInput(), {}, infer); }

GRAPHC_INFER(ResizeOp) {
  Value input = op.getInput();
  int64_t axis = op.getAxis();
  bool interpolates =
      op.getMode() == ResizeMode::Linear || op.getMode() == ResizeMode::Cubic;
  if (!infer.isAxis(axis, input) ||
      !infer.haveEntries("the size", op.getSize().size(), 1) ||
      !infer.takes("interpolation", input,
                   !interpolates || dtypeOf(input) != DType::Bool))
    return failure();

  if (auto scale = inherentAttr<FloatAttr>(op, "scale", op.getScaleAttr()))
    if (double value = scale.getValueAsDouble();
        value < 0 || !std::isfinite(value))
      return infer.fail("cannot resize by the scale {}", value);
  auto crop = inherentAttr<DenseF64ArrayAttr>(op, "crop", op.getCropAttr());
  if (op.getGrid() == ResizeGrid::Crop &&
      !infer.haveEntries("the crop", crop ? crop.size() : 0, 2))
    return failure();

  Dims shape = shapeOf(input);
  if (shape[axis] == 0 && provablyLess(0, op.getSize()[0]))
    return infer.fail("cannot resize axis {} of {}: it is empty", axis,
                      pretty(shape));
  shape[axis] = op.getSize()[0];
  return infer.give(shape, dtypeOf(input));
}

} // namespace graphc::graph

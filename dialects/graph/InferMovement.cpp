// Type inference for the ops that only move data.
#include "dialects/graph/Inference.h"

using namespace mlir;

namespace graphc::graph {

GRAPHC_INFER(ReshapeOp) {
  Dims from = shapeOf(op.getInput());
  if (!infer.areNotNegative("the new shape", op.getShape()))
    return failure();
  Dim before = product(from), after = product(op.getShape());
  if (provablyDifferent(before, after))
    return infer.fail(
        "cannot reshape {} to {}: the element counts, {} and {}, must be equal",
        pretty(from), pretty(op.getShape()), before.pretty(), after.pretty());
  return infer.give(op.getShape(), dtypeOf(op.getInput()));
}

GRAPHC_INFER(TransposeOp) {
  Dims from = shapeOf(op.getInput()), shape;
  SmallVector<int64_t> sorted(op.getOrder());
  llvm::sort(sorted);
  if (!llvm::equal(sorted, llvm::seq<int64_t>(from.size())))
    return infer.fail(
        "cannot transpose {} by {}: the order must name every axis once",
        pretty(from), pretty(toDims(op.getOrder())));
  for (int64_t axis : op.getOrder())
    shape.push_back(from[axis]);
  return infer.give(shape, dtypeOf(op.getInput()));
}

GRAPHC_INFER(BroadcastOp) {
  Dims from = shapeOf(op.getInput());
  ArrayRef<Dim> to = op.getShape();
  if (from.size() != to.size())
    return infer.fail("cannot broadcast {} to {}: the ranks must be equal",
                      pretty(from), pretty(to));
  for (auto [before, after] : llvm::zip_equal(from, to))
    if (before != 1 && before != after)
      return infer.fail(
          "cannot broadcast {} to {}: the extent {} must be 1 or {}",
          pretty(from), pretty(to), before.pretty(), after.pretty());
  return infer.give(to, dtypeOf(op.getInput()));
}

GRAPHC_INFER(SliceOp) {
  Dims from = shapeOf(op.getInput());
  if (!infer.haveEntries(
          "starts, sizes and steps",
          {op.getStarts().size(), op.getSizes().size(), op.getSteps().size()},
          from.size()))
    return failure();
  for (auto [axis, extent, start, size, step] :
       llvm::enumerate(from, op.getStarts(), op.getSizes(), op.getSteps())) {
    if (step == 0)
      return infer.fail("cannot slice axis {} of {} with a step of 0", axis,
                        pretty(from));
    if (!provablyLess(0, size))
      continue;
    for (const Dim &position : {start, start + (size - 1) * step})
      if (provablyLess(position, 0) || provablyLessEqual(extent, position))
        return infer.fail("cannot slice axis {} of {}: position {} is outside",
                          axis, pretty(from), position.pretty());
  }
  return infer.give(op.getSizes(), dtypeOf(op.getInput()));
}

GRAPHC_INFER(PadOp) {
  Dims from = shapeOf(op.getInput()), shape;
  if (!infer.haveOneElementType("pad", op.getInput(), op.getValue()) ||
      !infer.haveEntries("the padding",
                         {op.getLow().size(), op.getHigh().size()},
                         from.size()) ||
      !infer.areNotNegative("the padding", op.getLow()) ||
      !infer.areNotNegative("the padding", op.getHigh()))
    return failure();
  if (rankOf(op.getValue()) != 0)
    return infer.fail("the padding value must be a scalar, not {}",
                      prettyShape(op.getValue()));
  for (auto [axis, extent, low, high] :
       llvm::enumerate(from, op.getLow(), op.getHigh())) {
    if (op.getMode() != PadMode::Constant && extent == 0 && low + high != 0)
      return infer.fail("cannot pad axis {} of {} in mode {}: it is empty",
                        axis, pretty(from), stringifyEnum(op.getMode()).str());
    shape.push_back(low + extent + high);
  }
  return infer.give(shape, dtypeOf(op.getInput()));
}

GRAPHC_INFER(ConcatOp) {
  if (op.getInputs().empty())
    return infer.fail("concat needs at least one operand");
  Value first = op.getInputs().front();
  int64_t axis = op.getAxis();
  if (!infer.isAxis(axis, first))
    return failure();
  Dims shape = shapeOf(first);
  for (Value input : op.getInputs().drop_front()) {
    if (!infer.haveOneElementType("concat", first, input))
      return failure();
    Dims part = shapeOf(input);
    if (part.size() == shape.size())
      part[axis] = shape[axis] = shape[axis] + part[axis];
    if (part != shape)
      return infer.fail(
          "cannot join {} and {} along axis {}: the other axes must be equal",
          prettyShape(first), prettyShape(input), axis);
  }
  return infer.give(shape, dtypeOf(first));
}

/// The shape of `input` with the axes of `indices` in place of `axis`.
static FailureOr<Dims> indexedShape(Value input, Value indices, int64_t axis,
                                    Inference &infer) {
  if (!infer.isAxis(axis, input))
    return failure();
  DType indexType = dtypeOf(indices);
  if (indexType != DType::I32 && indexType != DType::I64)
    return infer.fail("indices must be i32 or i64, not {}",
                      toString(indexType));
  Dims shape = shapeOf(input), inserted = shapeOf(indices);
  shape.insert(shape.erase(shape.begin() + axis), inserted.begin(),
               inserted.end());
  return shape;
}

GRAPHC_INFER(GatherOp) {
  Value input = op.getInput();
  int64_t axis = op.getAxis();
  FailureOr<Dims> shape = indexedShape(input, op.getIndices(), axis, infer);
  if (failed(shape))
    return failure();
  if (shapeOf(input)[axis] == 0 && product(shapeOf(op.getIndices())) != 0)
    return infer.fail("cannot gather from axis {} of {}: it is empty", axis,
                      prettyShape(input));
  return infer.give(*shape, dtypeOf(input));
}

GRAPHC_INFER(ScatterOp) {
  Value input = op.getInput();
  ScatterKind kind = op.getKind();
  FailureOr<Dims> shape =
      indexedShape(input, op.getIndices(), op.getAxis(), infer);
  if (failed(shape) ||
      !infer.haveOneElementType("scatter", input, op.getUpdates()) ||
      !infer.takes(stringifyEnum(kind), input,
                   dtypeOf(input) != DType::Bool ||
                       (kind != ScatterKind::Add && kind != ScatterKind::Mul)))
    return failure();
  if (shapeOf(op.getUpdates()) != *shape)
    return infer.fail("cannot scatter {} into axis {} of {}: for the indices "
                      "{}, the updates must be {}",
                      prettyShape(op.getUpdates()), op.getAxis(),
                      prettyShape(input), prettyShape(op.getIndices()),
                      pretty(*shape));
  return infer.giveTypeOf(input);
}

} // namespace graphc::graph

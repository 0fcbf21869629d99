#include "dialects/graph/GradientOps.h"

#include "dialects/graph/Inference.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/graph/GradientOps.cpp.inc"

namespace graphc::graph {

LogicalResult GradientOp::verify() {
  if (!isFloat(dtypeOf(getLoss())) || rankOf(getLoss()) != 0)
    return emitError("only a float of rank 0 has a gradient");
  if (!getVariable().getDefiningOp<VariableOp>() || !isFloat(dtypeOf(*this)))
    return emitError("a gradient is with respect to a float `graph.variable`");
  return success();
}

LogicalResult CustomGradientOp::verify() {
  SmallVector<Type> twice(getResultTypes());
  llvm::append_range(twice, getResultTypes());
  if (!llvm::equal(getValues().getTypes(), getResultTypes()) ||
      !llvm::equal(getHoles().getTypes(), twice))
    return emitError("each result needs a value and two holes of its type");
  if (!llvm::all_of(getHoles(),
                    [](Value hole) { return hole.getDefiningOp<HoleOp>(); }))
    return emitError("the holes must be `graph.hole`s");
  if (!llvm::equal(getInputs().getTypes(), getGradients().getTypes()))
    return emitError("each input needs a gradient of its type");
  return success();
}

GRAPHC_INFER(SavedOp) { return infer.giveTypeOf(op.getInput()); }

Index SavedOp::mapIndex(ArrayRef<Dim> index) { return Index(index); }

GRAPHC_INFER(UnfoldOp) {
  int64_t axis = op.getAxis(), stride = op.getStride(),
          dilation = op.getDilation();
  ArrayRef<Dim> sizes = op.getSizes();
  if (!infer.isAxis(axis, op.getInput()) ||
      !infer.haveEntries("the sizes", sizes.size(), 2) ||
      !infer.arePositive("the stride and dilation", {stride, dilation}))
    return failure();
  Dims shape = shapeOf(op.getInput());
  Dim last = (sizes[0] - 1) * stride + (sizes[1] - 1) * dilation;
  if (provablyLess(0, sizes[0] * sizes[1]) &&
      provablyLessEqual(shape[axis], last))
    return infer.fail("the last window reaches position {}, beyond axis {} of "
                      "{}",
                      last.pretty(), axis, pretty(shape));
  shape[axis] = sizes[1];
  shape.insert(shape.begin() + axis, sizes[0]);
  return infer.give(shape, dtypeOf(op.getInput()));
}

Index UnfoldOp::mapIndex(ArrayRef<Dim> index) {
  size_t axis = getAxis();
  Index source(index);
  source[axis] = index[axis] * int64_t(getStride()) +
                 index[axis + 1] * int64_t(getDilation());
  source.erase(source.begin() + axis + 1);
  return source;
}

} // namespace graphc::graph

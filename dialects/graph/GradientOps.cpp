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

/// Checks what decides the scores, and gives the shape [..., Lq, `columns`].
template <typename Adaptor>
static std::optional<Dims> perQuery(Adaptor op, int64_t columns,
                                    Inference &infer) {
  Value mask = op.getMask();
  if (!infer.haveOneElementType("attention", op.getQuery(), op.getKey()) ||
      !infer.takes("attention", op.getQuery(),
                   isFloat(dtypeOf(op.getQuery()))) ||
      (mask &&
       !infer.takes("an attention mask", mask, isFloat(dtypeOf(mask)))) ||
      (op.getCausal() &&
       !infer.haveEntries("the causal offsets", op.getCausal()->size(), 1)))
    return std::nullopt;
  Dims query = shapeOf(op.getQuery()), key = shapeOf(op.getKey());
  bool fits = query.size() >= 2 && key.size() == query.size();
  if (fits) {
    Dim keys = std::exchange(key.end()[-2], query.end()[-2]);
    fits = key == query;
    query.back() = keys;
  }
  if (!fits || (mask && shapeOf(mask) != query)) {
    (void)infer.fail("the query {}, key {} and mask do not fit an attention",
                     prettyShape(op.getQuery()), prettyShape(op.getKey()));
    return std::nullopt;
  }
  query.back() = columns;
  return query;
}

GRAPHC_INFER(AttentionStatisticsOp) {
  if (op.getOperands().size() != 2 && op.getOperands().size() != 3)
    return infer.fail("it takes a query, a key and, optionally, a mask");
  std::optional<Dims> shape = perQuery(op, 2, infer);
  return shape
             ? infer.give(*shape, std::max(dtypeOf(op.getQuery()), DType::F32))
             : failure();
}

GRAPHC_INFER(AttentionGradientOp) {
  if ((op.getOperands().size() != 6 && op.getOperands().size() != 7) ||
      op.getOf() > 2)
    return infer.fail("it is of operand 0, 1 or 2 of six, and may take a mask");
  std::optional<Dims> rows = perQuery(op, 1, infer);
  if (!rows)
    return failure();
  auto has = [](Value tensor, Dims shape, const Dim &columns, DType dtype) {
    shape.back() = columns;
    return shapeOf(tensor) == shape && dtypeOf(tensor) == dtype;
  };
  DType dtype = dtypeOf(op.getQuery()), wide = std::max(dtype, DType::F32);
  Dim width = rankOf(op.getValue()) ? shapeOf(op.getValue()).back() : 0;
  if (!has(op.getValue(), shapeOf(op.getKey()), width, dtype) ||
      !has(op.getCotangent(), *rows, width, dtype) ||
      !has(op.getStatistics(), *rows, 2, wide) ||
      !has(op.getDelta(), *rows, 1, wide))
    return infer.fail("the value, cotangent, statistics or delta does not fit "
                      "the query {} and key {}",
                      prettyShape(op.getQuery()), prettyShape(op.getKey()));
  return infer.giveTypeOf(op.getOperands()[op.getOf()]);
}

} // namespace graphc::graph

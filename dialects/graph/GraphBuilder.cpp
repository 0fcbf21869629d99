#include "dialects/graph/GraphBuilder.h"

#include "dialects/graph/Blobs.h"

#include <fmt/format.h>

using namespace mlir;

namespace graphc::graph {
namespace {

/// Larger constants become blobs, which are neither copied nor hashed.
constexpr int64_t kMostDenseElements = 64;

/// Whether NumPy's rule could broadcast `from` to `to`, for some extents.
bool mayBroadcast(const Dim &from, const Dim &to) {
  return from == 1 || !provablyDifferent(from, to);
}

/// Broadcasts the operands to one shape. Extents that are spelled differently
/// must be equal, and a constant is the better spelling.
LogicalResult broadcastTogether(GraphBuilder &builder,
                                ArrayRef<Value *> operands) {
  if (llvm::any_of(operands, [](Value *operand) { return !*operand; }))
    return failure();
  Dims shape;
  for (Value *operand : operands) {
    Dims own = shapeOf(*operand), common = shape;
    if (own.size() > common.size())
      common.insert(common.begin(), own.size() - common.size(), 1);
    for (auto [from, to] : zip(llvm::reverse(own), llvm::reverse(common))) {
      if (to != 1 && !mayBroadcast(from, to))
        return emitError(
            builder.location,
            fmt::format("cannot broadcast {} with {}: the extents {} and {} "
                        "must be equal, or one of them 1",
                        pretty(shape), pretty(own), to.pretty(),
                        from.pretty()));
      if (to == 1 || (from != 1 && from.isConstant()))
        to = from;
    }
    shape = common;
  }
  for (Value *operand : operands)
    if (!(*operand = builder.broadcast(*operand, shape)))
      return failure();
  return success();
}

} // namespace

Value GraphBuilder::createChecked(OperationState &state) {
  if (llvm::is_contained(state.operands, Value()))
    return {};
  MLIRContext *context = builder.getContext();
  state.types.clear();
  if (failed(state.name.getInterface<InferTypeOpInterface>()->inferReturnTypes(
          context, location, state.operands,
          state.attributes.getDictionary(context), state.getRawProperties(), {},
          state.types)))
    return {};
  return builder.create(state)->getResult(0);
}

Value GraphBuilder::constant(const HostTensor &tensor) {
  MLIRContext *context = builder.getContext();
  auto type = getTensorType(context, toDims(tensor.shape()), tensor.dtype());
  ElementsAttr value;
  if (tensor.elementCount() > kMostDenseElements)
    value = BlobStore::get(context).insert(tensor);
  else if (tensor.dtype() == DType::Bool)
    value = DenseElementsAttr::get(
        type, ArrayRef(tensor.data<bool>(), tensor.byteCount()));
  else
    value = DenseElementsAttr::getFromRawBuffer(
        type, {tensor.data(), tensor.byteCount()});
  return ConstantOp::create(builder, location, type, value);
}

Value GraphBuilder::scalar(double value, DType dtype) {
  HostTensor tensor(dtype, {});
  tensor.setFloat(0, value);
  return constant(tensor);
}

Value GraphBuilder::integer(const Dim &value, DType dtype) {
  if (!value.isConstant())
    return cast(create<ExtentOp>(ArrayRef(value)), dtype);
  HostTensor tensor(dtype, {});
  tensor.setInteger(0, value.value());
  return constant(tensor);
}

Value GraphBuilder::iota(const Dim &size, int64_t trailing) {
  Dims shape(trailing + 1, 1);
  shape[0] = size;
  return reshape(create<IotaOp>(ArrayRef(size)), shape);
}

Value GraphBuilder::splat(double value, Value like) {
  return like ? broadcast(scalar(value, dtypeOf(like)), shapeOf(like)) : like;
}

Value GraphBuilder::unary(UnaryKind kind, Value input) {
  return create<UnaryOp>(kind, input);
}

Value GraphBuilder::binary(BinaryKind kind, Value lhs, Value rhs) {
  if (failed(broadcastTogether(*this, {&lhs, &rhs})))
    return {};
  return create<BinaryOp>(kind, lhs, rhs);
}

Value GraphBuilder::compare(CompareKind kind, Value lhs, Value rhs) {
  if (failed(broadcastTogether(*this, {&lhs, &rhs})))
    return {};
  return create<CompareOp>(kind, lhs, rhs);
}

Value GraphBuilder::select(Value condition, Value lhs, Value rhs) {
  if (failed(broadcastTogether(*this, {&condition, &lhs, &rhs})))
    return {};
  return create<SelectOp>(condition, lhs, rhs);
}

Value GraphBuilder::cast(Value input, DType dtype) {
  if (!input || dtypeOf(input) == dtype)
    return input;
  return create<CastOp>(input, getElementType(builder.getContext(), dtype));
}

Value GraphBuilder::bitcast(Value input, DType dtype) {
  if (!input || dtypeOf(input) == dtype)
    return input;
  return create<BitcastOp>(input, getElementType(builder.getContext(), dtype));
}

Value GraphBuilder::reshape(Value input, ArrayRef<Dim> shape) {
  if (!input || ArrayRef<Dim>(shapeOf(input)) == shape)
    return input;
  Dims from = shapeOf(input);
  Dim before = product(from), after = product(shape);
  // Inference has the better message for counts that are known to differ.
  if (before != after && !provablyDifferent(before, after) &&
      failed(require(GuardKind::Eq, before, after,
                     fmt::format("{} must have as many elements as {}",
                                 pretty(from), pretty(shape)))))
    return {};
  return create<ReshapeOp>(input, shape);
}

Value GraphBuilder::transpose(Value input, ArrayRef<int64_t> order) {
  if (!input || llvm::equal(order, llvm::seq(rankOf(input))))
    return input;
  return create<TransposeOp>(input, order);
}

Value GraphBuilder::broadcast(Value input, ArrayRef<Dim> shape) {
  if (!input)
    return {};
  Dims own = shapeOf(input), from = own;
  if (ArrayRef<Dim>(own) == shape)
    return input;
  if (from.size() < shape.size())
    from.insert(from.begin(), shape.size() - from.size(), 1);
  if (!llvm::equal(from, shape, mayBroadcast)) {
    emitError(location, fmt::format("cannot broadcast {} to {}", pretty(own),
                                    pretty(shape)));
    return {};
  }
  input = reshape(input, from);
  Dims spelled = from;
  for (auto [extent, target] : llvm::zip_equal(spelled, shape))
    if (extent != 1)
      extent = target;
  if (spelled != from)
    input = respell(
        input, spelled,
        fmt::format("{} must broadcast to {}", pretty(own), pretty(shape)));
  if (ArrayRef<Dim>(spelled) == shape)
    return input;
  return create<BroadcastOp>(input, shape);
}

Value GraphBuilder::slice(Value input, int64_t axis, const Dim &start,
                          const Dim &size, int64_t step) {
  if (!input)
    return {};
  Dims sizes = shapeOf(input), starts(sizes.size());
  if (start == 0 && step == 1 && size == sizes[axis])
    return input;
  SmallVector<int64_t> steps(sizes.size(), 1);
  starts[axis] = start;
  sizes[axis] = size;
  steps[axis] = step;
  return create<SliceOp>(input, starts, sizes, steps);
}

Value GraphBuilder::pad(Value input, ArrayRef<Dim> low, ArrayRef<Dim> high,
                        double value) {
  auto isZero = [](const Dim &dim) { return dim == 0; };
  if (!input || (llvm::all_of(low, isZero) && llvm::all_of(high, isZero)))
    return input;
  return create<PadOp>(PadMode::Constant, input, scalar(value, dtypeOf(input)),
                       low, high);
}

Value GraphBuilder::padAxis(Value input, int64_t axis, const Dim &low,
                            const Dim &high, Value value) {
  if (!input || (low == 0 && high == 0))
    return input;
  Dims lows(rankOf(input)), highs = lows;
  lows[axis] = low;
  highs[axis] = high;
  return create<PadOp>(PadMode::Constant, input, value, lows, highs);
}

Value GraphBuilder::gather(Value input, Value indices, int64_t axis) {
  return create<GatherOp>(input, indices, axis);
}

Value GraphBuilder::reduce(ReduceKind kind, Value input,
                           ArrayRef<int64_t> axes) {
  return axes.empty() ? input : create<ReduceOp>(kind, input, axes);
}

LogicalResult GraphBuilder::require(GuardKind kind, const Dim &lhs,
                                    const Dim &rhs, const Twine &message) {
  bool isEquality = kind == GuardKind::Eq;
  if (lhs == rhs || (provablyLessEqual(lhs, rhs) &&
                     (!isEquality || provablyLessEqual(rhs, lhs))))
    return success();
  if (isEquality ? provablyDifferent(lhs, rhs) : provablyLess(rhs, lhs))
    return emitError(location, message);
  GuardOp::create(builder, location, kind, Dims{lhs, rhs}, message.str());
  return success();
}

Value GraphBuilder::respell(Value input, ArrayRef<Dim> shape,
                            const Twine &message) {
  if (!input || ArrayRef<Dim>(shapeOf(input)) == shape)
    return input;
  Dims from = shapeOf(input);
  if (from.size() != shape.size()) {
    emitError(location, message);
    return {};
  }
  for (auto [extent, target] : llvm::zip_equal(from, shape))
    if (failed(require(GuardKind::Eq, extent, target, message)))
      return {};
  return create<SliceOp>(input, Dims(shape.size()), shape,
                         SmallVector<int64_t>(shape.size(), 1));
}

} // namespace graphc::graph

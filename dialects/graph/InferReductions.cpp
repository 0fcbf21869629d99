// Type inference for reductions, pools and contractions.
#include "dialects/graph/Inference.h"

using namespace mlir;

namespace graphc::graph {

static bool combines(ReduceKind kind, Value input, Inference &infer) {
  DType dtype = dtypeOf(input);
  return infer.takes(stringifyEnum(kind), input,
                     kind == ReduceKind::Min || kind == ReduceKind::Max ||
                         isFloat(dtype) ||
                         (isInteger(dtype) && kind != ReduceKind::Mean));
}

GRAPHC_INFER(ReduceOp) {
  Value input = op.getInput();
  if (!combines(op.getKind(), input, infer) ||
      !infer.areAscendingAxes(op.getAxes(), input))
    return failure();
  Dims shape = shapeOf(input);
  for (int64_t axis : op.getAxes())
    shape[axis] = 1;
  return infer.give(shape, dtypeOf(input));
}

GRAPHC_INFER(ScanOp) {
  if (op.getOperands().empty() || op.getOperands().size() > 2)
    return infer.fail("a scan takes an input and, optionally, its segments");
  if (op.getKind() == ReduceKind::Mean)
    return infer.fail("a scan takes sum, prod, min or max, not mean");
  Value input = op.getInput(), segments = op.getSegments();
  if (!combines(op.getKind(), input, infer) ||
      !infer.isAxis(op.getAxis(), input) ||
      (segments && !infer.haveOneShape("a scan", input, segments)))
    return failure();
  if (segments && dtypeOf(segments) != DType::I32)
    return infer.fail("segments must be i32, not {}",
                      toString(dtypeOf(segments)));
  return infer.giveTypeOf(input);
}

GRAPHC_INFER(ArgReduceOp) {
  if (op.getKind() != ReduceKind::Min && op.getKind() != ReduceKind::Max)
    return infer.fail("only min and max have a position, not {}",
                      stringifyEnum(op.getKind()).str());
  int64_t axis = op.getAxis();
  if (!infer.isAxis(axis, op.getInput()))
    return failure();
  Dims shape = shapeOf(op.getInput());
  if (shape[axis] == 0)
    return infer.fail("axis {} of {} is empty, so it has no {}", axis,
                      pretty(shape), stringifyEnum(op.getKind()).str());
  shape[axis] = 1;
  return infer.give(shape, DType::I64);
}

GRAPHC_INFER(PoolOp) {
  Value input = op.getInput();
  DType dtype = dtypeOf(input);
  bool allowed = op.getKind() == PoolKind::Max || isFloat(dtype) ||
                 (op.getKind() == PoolKind::Sum && isInteger(dtype));
  if (!infer.takes((stringifyEnum(op.getKind()) + " pooling").str(), input,
                   allowed) ||
      !infer.haveEntries("each list of a pool",
                         {op.getWindow().size(), op.getStrides().size(),
                          op.getDilations().size(), op.getLow().size(),
                          op.getHigh().size(), op.getSizes().size()},
                         rankOf(input)) ||
      !infer.arePositive("the window", op.getWindow()) ||
      !infer.arePositive("the strides", op.getStrides()) ||
      !infer.arePositive("the dilations", op.getDilations()))
    return failure();
  return infer.give(op.getSizes(), dtype);
}

GRAPHC_INFER(MatmulOp) {
  if (!infer.haveOneElementType("matmul", op.getLhs(), op.getRhs()) ||
      !infer.takes("matmul", op.getLhs(), dtypeOf(op.getLhs()) != DType::Bool))
    return failure();
  Dims lhs = shapeOf(op.getLhs()), rhs = shapeOf(op.getRhs());
  auto refuse = [&](const std::string &reason, const std::string &note = "") {
    return infer.report(fmt::format("cannot multiply {} by {}: {}", pretty(lhs),
                                    pretty(rhs), reason),
                        note);
  };
  if (lhs.size() < 2 || rhs.size() < 2)
    return refuse("both need at least two axes");
  if (const Dim &rows = rhs[rhs.size() - 2]; lhs.back() != rows)
    return refuse(
        fmt::format("the inner dimensions, {} and {}, must be equal",
                    lhs.back().pretty(), rows.pretty()),
        lhs.back() == rhs.back()
            ? "the shapes would match if the second operand were transposed"
            : "");
  if (ArrayRef(lhs).drop_back(2) != ArrayRef(rhs).drop_back(2))
    return refuse("the leading dimensions must be equal");
  lhs.back() = rhs.back();
  return infer.give(lhs, dtypeOf(op.getLhs()));
}

GRAPHC_INFER(AttentionOp) {
  if (op.getOperands().size() != 3 && op.getOperands().size() != 4)
    return infer.fail("attention takes a query, a key, a value and, "
                      "optionally, a mask");
  Value mask = op.getMask();
  DType dtype = dtypeOf(op.getQuery());
  if (!infer.haveOneElementType("attention", op.getQuery(), op.getKey()) ||
      !infer.haveOneElementType("attention", op.getQuery(), op.getValue()) ||
      !infer.takes("attention", op.getQuery(), isFloat(dtype)) ||
      (mask && !infer.takes("an attention mask", mask, isFloat(dtypeOf(mask)))))
    return failure();
  if (DimsAttr causal = op.getCausalAttr();
      causal && causal.getValues().size() != 1)
    return infer.fail("causal attention takes one offset");

  Dims query = shapeOf(op.getQuery()), key = shapeOf(op.getKey()),
       value = shapeOf(op.getValue());
  auto refuse = [&](const std::string &reason) {
    return infer.fail(
        "cannot attend with the query {}, key {} and value {}: {}",
        pretty(query), pretty(key), pretty(value), reason);
  };
  if (query.size() < 2 || key.size() < 2 || value.size() < 2)
    return refuse("each needs at least two axes");
  if (ArrayRef(query).drop_back(2) != ArrayRef(key).drop_back(2))
    return refuse("the leading dimensions must be equal");
  if (query.back() != key.back())
    return refuse("queries and keys must have the same size");
  if (ArrayRef(key).drop_back() != ArrayRef(value).drop_back())
    return refuse("there must be one value for each key");
  query.back() = key[key.size() - 2];
  if (mask && shapeOf(mask) != query)
    return refuse(fmt::format("the mask is {}, but the scores are {}",
                              prettyShape(mask), pretty(query)));
  query.back() = value.back();
  return infer.give(query, dtype);
}

template <typename Adaptor>
static LogicalResult inferConvolution(Adaptor op, bool transposed,
                                      Inference &infer) {
  Value input = op.getInput();
  if (!infer.haveOneElementType("convolution", input, op.getFilter()) ||
      !infer.takes("convolution", input, dtypeOf(input) != DType::Bool))
    return failure();
  Dims from = shapeOf(input), filter = shapeOf(op.getFilter());
  auto refuse = [&](const std::string &reason) {
    return infer.fail("cannot convolve {} with the filter {}: {}", pretty(from),
                      pretty(filter), reason);
  };
  if (from.size() < 3 || from.size() != filter.size())
    return refuse("they must have the same number of axes, at least three");
  size_t spatialRank = from.size() - 2;
  if (!infer.haveEntries("strides, dilations and padding",
                         {op.getStrides().size(), op.getDilations().size(),
                          op.getLow().size(), op.getHigh().size()},
                         spatialRank) ||
      !infer.arePositive("the strides", op.getStrides()) ||
      !infer.arePositive("the dilations", op.getDilations()))
    return failure();
  if (!transposed && !(infer.areNotNegative("the padding", op.getLow()) &&
                       infer.areNotNegative("the padding", op.getHigh())))
    return failure();

  auto groupsAttr = inherentAttr(op, "groups", op.getGroupsAttr());
  int64_t groups = groupsAttr ? groupsAttr.getInt() : 1;
  bool channelsLast =
      bool(inherentAttr(op, "channels_last", op.getChannelsLastAttr()));
  size_t channel = channelsLast ? from.size() - 1 : 1;
  if (!toConstants(filter))
    return refuse("the filter's shape must be static");
  if (groups < 1 || filter[0].value() % groups != 0)
    return refuse(fmt::format("{} output channels cannot form {} groups",
                              filter[0].value(), groups));
  if (Dim needed = filter[channel] * groups; from[channel] != needed)
    return refuse(fmt::format("the input has {} channels, but {} are needed",
                              from[channel].pretty(), needed.pretty()));

  Dims shape = from;
  shape[channel] = filter[0];
  for (size_t i = 0; i < spatialRank; ++i) {
    size_t axis = i + (channelsLast ? 1 : 2);
    if (filter[axis] == 0)
      return refuse("the filter has no taps");
    Dim span = (filter[axis] - 1) * op.getDilations()[i] + 1;
    Dim padding = op.getLow()[i] + op.getHigh()[i];
    int64_t stride = op.getStrides()[i];
    if (transposed) {
      shape[axis] = (from[axis] - 1) * stride + span - padding;
      continue;
    }
    Dim padded = from[axis] + padding;
    if (provablyLess(padded, span))
      return refuse(fmt::format(
          "along axis {} the filter spans {}, but the padded input only {}",
          axis, span.pretty(), padded.pretty()));
    shape[axis] = floorDiv(padded - span, stride) + 1;
  }
  return infer.give(shape, dtypeOf(input));
}

GRAPHC_INFER(ConvOp) { return inferConvolution(op, false, infer); }

GRAPHC_INFER(ConvTransposeOp) { return inferConvolution(op, true, infer); }

} // namespace graphc::graph

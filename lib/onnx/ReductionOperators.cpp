// Reductions and running totals.
#include "dialects/graph/Indexing.h"
#include "lib/onnx/Operators.h"

#include <cmath>

namespace graphc::onnx {
namespace {

using Axes = ArrayRef<int64_t>;

template <ReduceKind kind>
Tensor plain(const Tensor &x, Axes axes) {
  return reduce(kind, x, axes);
}

Tensor sum(const Tensor &x, Axes axes) {
  return reduce(ReduceKind::Sum, x, axes);
}

/// Truncating a rounded root or logarithm to an integer could be off by one.
Tensor asFloat(const Tensor &x) {
  if (!isFloat(x.dtype()))
    refuse("only floats are supported, not {}", toString(x.dtype()));
  return widen(x);
}

Tensor mean(const Tensor &x, Axes axes) {
  if (isFloat(x.dtype()))
    return reduce(ReduceKind::Mean, x, axes);
  Dim count = 1;
  for (int64_t axis : axes)
    count = count * x.dim(axis);
  // The sum may be beyond a type that holds the mean.
  DType wide = byteSize(x.dtype()) < 8 ? DType::I64 : x.dtype();
  return sum(cast(x, wide), axes) / scalarOf(x.builder(), count, wide);
}

Tensor sumSquare(const Tensor &x, Axes axes) {
  Tensor wide = widen(x);
  return sum(wide * wide, axes);
}

Tensor normL1(const Tensor &x, Axes axes) {
  return sum(unary(UnaryKind::Abs, x), axes);
}

Tensor normL2(const Tensor &x, Axes axes) {
  return unary(UnaryKind::Sqrt, asFloat(sumSquare(x, axes)));
}

Tensor logSum(const Tensor &x, Axes axes) {
  return unary(UnaryKind::Log, sum(asFloat(x), axes));
}

Tensor logSumExp(const Tensor &input, Axes axes) {
  Tensor x = asFloat(input);
  Tensor greatest = reduce(ReduceKind::Max, x, axes);
  // Subtracting an infinity from itself would give NaN.
  Tensor shift = where(unary(UnaryKind::Abs, greatest) < INFINITY, greatest, 0);
  return logSum(unary(UnaryKind::Exp, x - shift), axes) + shift;
}

template <Tensor (*combine)(const Tensor &, Axes)>
Tensor reduction(Node &node) {
  Tensor x = node.input(0);
  Ints axes = node.intsArgument("axes", 1).value_or(Ints());
  if (axes.empty() && !node.intAttr("noop_with_empty_axes", 0))
    axes = axisRange(0, x.rank());
  for (int64_t &axis : axes)
    axis = x.axis(axis);
  llvm::sort(axes);
  axes.erase(llvm::unique(axes), axes.end());
  Tensor y = cast(combine(x, axes), x.dtype());
  return node.intAttr("keepdims", 1) ? y : squeeze(y, axes);
}

template <ReduceKind kind>
Tensor argReduction(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.intAttr("axis", 0));
  requireLessEqual(node.builder, 1, x.dim(axis),
                   text("axis {} must not be empty", axis));
  Tensor y = createOfKind<graph::ArgReduceOp>(
      kind, x, uint64_t(axis), node.intAttr("select_last_index", 0) != 0);
  return node.intAttr("keepdims", 1) ? y : squeeze(y, {axis});
}

template <ReduceKind kind>
Tensor cumulative(Node &node) {
  Tensor x = node.input(0);
  return {node.builder, graph::cumulate(node.builder, kind, x.value(),
                                        x.axis(node.intInput(1)),
                                        node.intAttr("exclusive", 0),
                                        node.intAttr("reverse", 0))};
}

} // namespace

Operators reductionOperators() {
  return {
      {"ArgMax", argReduction<ReduceKind::Max>},
      {"ArgMin", argReduction<ReduceKind::Min>},
      {"CumProd", cumulative<ReduceKind::Prod>},
      {"CumSum", cumulative<ReduceKind::Sum>},
      {"ReduceL1", reduction<normL1>},
      {"ReduceL2", reduction<normL2>, "Floats only"},
      {"ReduceLogSum", reduction<logSum>, "Floats only"},
      {"ReduceLogSumExp", reduction<logSumExp>, "Floats only"},
      {"ReduceMax", reduction<plain<ReduceKind::Max>>},
      {"ReduceMean", reduction<mean>},
      {"ReduceMin", reduction<plain<ReduceKind::Min>>},
      {"ReduceProd", reduction<plain<ReduceKind::Prod>>},
      {"ReduceSum", reduction<sum>},
      {"ReduceSumSquare", reduction<sumSquare>},
  };
}

} // namespace graphc::onnx

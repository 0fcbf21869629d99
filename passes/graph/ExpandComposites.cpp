// Writes each composite as the primitives that it stands for.
#include "passes/graph/ExpandComposites.h"

#include "dialects/graph/Gate.h"
#include "passes/graph/ExpandResize.h"
#include "passes/graph/ExpandScatter.h"
#include "passes/graph/Formula.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

#include <numbers>

using namespace mlir;

namespace graphc::graph {
namespace {

/// 16-bit floats become f32, so that statistics keep their precision and range
/// even where a kernel ends between two ops of an expansion.
Formula widen(GraphBuilder &builder, Value input) {
  return Formula(builder, input).storedAs(std::max(dtypeOf(input), DType::F32));
}

} // namespace

Value expandSoftmax(SoftmaxOp op, GraphBuilder &builder) {
  Formula x = widen(builder, op.getInput());
  x = x - x.reduce(ReduceKind::Max, op.getAxes());
  Formula powers = x.apply(UnaryKind::Exp);
  Formula sum = powers.reduce(ReduceKind::Sum, op.getAxes());
  return (op.getLog() ? x - sum.apply(UnaryKind::Log)
                      : powers * (sum.number(1) / sum))
      .storedAs(dtypeOf(op.getInput()));
}

namespace {

/// The variance is taken of the centred values: E[x^2] - E[x]^2 would cancel.
Value expandNormalize(NormalizeOp op, GraphBuilder &builder) {
  Formula x = widen(builder, op.getInput());
  if (!op.getRms())
    x = x - x.reduce(ReduceKind::Mean, op.getAxes());
  Formula variance = (x * x).reduce(ReduceKind::Mean, op.getAxes());
  variance = variance + op.getEpsilon().convertToDouble();
  return (x * variance.apply(UnaryKind::Rsqrt))
      .storedAs(dtypeOf(op.getInput()));
}

/// x * sigmoid(x * p(x^2)), given p's coefficients from the highest down.
Formula gateBySigmoid(Formula x, ArrayRef<double> coefficients) {
  Formula square = x * x, p = square * coefficients[0] + coefficients[1];
  for (double coefficient : coefficients.drop_front(2))
    p = p * square + coefficient;
  Formula gate = (p * x).apply(UnaryKind::Sigmoid);
  if (Value value = gate)
    value.getDefiningOp()->setAttr(kGateAttr,
                                   UnitAttr::get(value.getContext()));
  return x * gate;
}

/// The approximation's (1 + tanh(u)) / 2 is sigmoid(2 * u), which is cheaper
/// and does not cancel. For f16 the exact form is fitted the same way, at half
/// the cost of erf: the error is within 1.2e-4 of the result or of 0.01,
/// whichever is larger, which is a quarter of f16's rounding.
Value expandGelu(GeluOp op, GraphBuilder &builder) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi;
  DType dtype = dtypeOf(op.getInput());
  Formula x = widen(builder, op.getInput());
  if (op.getApproximate())
    return gateBySigmoid(x, {0.044715 * kSlope, kSlope}).storedAs(dtype);
  if (dtype == DType::F16)
    return gateBySigmoid(x, {1.4071218e-06, -4.0001747e-05, -0.00041932557,
                             0.073417668, 1.5952955})
        .storedAs(dtype);
  return (x * ((x * (1 / sqrt2)).apply(UnaryKind::Erf) * 0.5 + 0.5))
      .storedAs(dtype);
}

struct ExpandComposites : FunctionPass<ExpandComposites> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandComposites)
  StringRef getArgument() const override { return "expand-composites"; }
  StringRef getDescription() const override {
    return "Write softmax, normalize, gelu, resize and scatter as primitives";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(expandSoftmax);
    rules.add(expandNormalize);
    rules.add(expandGelu);
    rules.add(expandResize);
    rules.add(expandScatter);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createExpandCompositesPass() {
  return std::make_unique<graph::ExpandComposites>();
}

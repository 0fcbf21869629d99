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

/// The coefficients come from the highest down.
Formula polynomial(Formula x, ArrayRef<double> coefficients) {
  Formula sum = x * coefficients[0] + coefficients[1];
  for (double coefficient : coefficients.drop_front(2))
    sum = sum * x + coefficient;
  return sum;
}

Formula gate(Formula x, UnaryKind kind) {
  Formula result = x.apply(kind);
  if (Value value = result)
    value.getDefiningOp()->setAttr(kGateAttr,
                                   UnitAttr::get(value.getContext()));
  return result;
}

/// The approximation's (1 + tanh(u)) / 2 is sigmoid(2 * u), which is cheaper
/// and does not cancel. For f16, the exact form takes the logarithm of the
/// normal distribution's tail from a minimax fit, and so needs no division. Its
/// error is within 2e-5 of the result or of 0.01, whichever is larger.
Value expandGelu(GeluOp op, GraphBuilder &builder) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi;
  DType dtype = dtypeOf(op.getInput());
  Formula x = widen(builder, op.getInput());
  if (op.getApproximate()) {
    Formula slope = polynomial(x * x, {0.044715 * kSlope, kSlope});
    Formula share = gate(slope * x, UnaryKind::Sigmoid);
    return (x * share).storedAs(dtype);
  }
  if (dtype == DType::F16) {
    Formula tail = gate(polynomial(x.apply(UnaryKind::Abs),
                                   {-0.00029649256, 0.004686072, -0.035385066,
                                    -0.31933946, -0.79753027, -0.69316993}),
                        UnaryKind::Exp);
    Formula rest = x.number(1) - tail;
    Formula share = x.compare(CompareKind::Lt, x.number(0)).select(tail, rest);
    return (x * share).storedAs(dtype);
  }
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

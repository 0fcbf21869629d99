// Writes each composite as the primitives that it stands for.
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
  return Formula(builder, input).to(std::max(dtypeOf(input), DType::F32));
}

Value expandSoftmax(SoftmaxOp op, GraphBuilder &builder) {
  Formula x = widen(builder, op.getInput());
  x = x - x.reduce(ReduceKind::Max, op.getAxes());
  Formula powers = x.apply(UnaryKind::Exp);
  Formula sum = powers.reduce(ReduceKind::Sum, op.getAxes());
  return (op.getLog() ? x - sum.apply(UnaryKind::Log) : powers / sum)
      .to(dtypeOf(op.getInput()));
}

/// The variance is taken of the centred values: E[x^2] - E[x]^2 would cancel.
Value expandNormalize(NormalizeOp op, GraphBuilder &builder) {
  Formula x = widen(builder, op.getInput());
  if (!op.getRms())
    x = x - x.reduce(ReduceKind::Mean, op.getAxes());
  Formula variance = (x * x).reduce(ReduceKind::Mean, op.getAxes());
  variance = variance + op.getEpsilon().convertToDouble();
  return (x * variance.apply(UnaryKind::Rsqrt)).to(dtypeOf(op.getInput()));
}

/// The approximation's (1 + tanh(u)) / 2 is sigmoid(2 * u), which is cheaper
/// and does not cancel.
Value expandGelu(GeluOp op, GraphBuilder &builder) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi;
  Formula x = widen(builder, op.getInput());
  Formula share = op.getApproximate()
                      ? ((x * x * (0.044715 * kSlope) + kSlope) * x)
                            .apply(UnaryKind::Sigmoid)
                      : (x * (1 / sqrt2)).apply(UnaryKind::Erf) * 0.5 + 0.5;
  return (x * share).to(dtypeOf(op.getInput()));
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

// The gradients of softmax, the norms and GELU in closed form, so that each
// keeps little from the forward pass and runs as one kernel.
#include "lib/autodiff/Backward.h"

#include <numbers>

using namespace mlir;

namespace graphc::graph {
namespace {

// The statistics are spelled as `expand-composites` spells them, and so are
// shared with the forward pass.

void softmax(SoftmaxOp op, Formula cotangent, Backward &b) {
  ArrayRef<int64_t> axes = op.getAxes();
  Formula dy = widened(cotangent);
  b.add(op.getInput(), [&] {
    if (!op.getLog()) {
      Formula y = widened(b.saved(op));
      return (y * (dy - (dy * y).reduce(ReduceKind::Sum, axes)))
          .storedAs(dtypeOf(op));
    }
    // A loss reads little of the result, which then need not be stored.
    Formula x = widened(b(op.getInput()));
    Formula peak = x.reduce(ReduceKind::Max, axes);
    Formula sum =
        (x - peak).apply(UnaryKind::Exp).reduce(ReduceKind::Sum, axes);
    Formula powers =
        (widened(b.saved(op.getInput())) - b.saved(peak)).apply(UnaryKind::Exp);
    return (dy - powers * (dy.reduce(ReduceKind::Sum, axes) / b.saved(sum)))
        .storedAs(dtypeOf(op));
  });
}

/// dx = (dy - mean(dy) - y * mean(dy * y)) / deviation
void normalize(NormalizeOp op, Formula cotangent, Backward &b) {
  auto mean = [&](Formula x) {
    return x.reduce(ReduceKind::Mean, op.getAxes());
  };
  b.add(op.getInput(), [&] {
    auto [y, scale] = normalizeAgain(op, b);
    Formula dy = widened(cotangent), centred = op.getRms() ? dy : dy - mean(dy);
    return ((centred - y * mean(dy * y)) * scale).storedAs(dtypeOf(op));
  });
}

void gelu(GeluOp op, Formula dy, Backward &b) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  b.add(op.getInput(), [&] {
    Formula x = widened(b.saved(op.getInput())), square = x * x;
    auto exact = [&] {
      return (x * (1 / sqrt2)).apply(UnaryKind::Erf) * 0.5 + 0.5 +
             x * (square * -0.5).apply(UnaryKind::Exp) * (inv_sqrtpi / sqrt2);
    };
    // x * sigmoid(u), with u = x * (kLinear + kCubic * x^2).
    auto approximate = [&] {
      constexpr double kLinear = 2 * sqrt2 * inv_sqrtpi;
      constexpr double kCubic = 0.044715 * kLinear;
      Formula gate =
          (x * (square * kCubic + kLinear)).apply(UnaryKind::Sigmoid);
      return gate + gate * (1 - gate) * x * (square * (3 * kCubic) + kLinear);
    };
    return (widened(dy) * (op.getApproximate() ? approximate() : exact()))
        .storedAs(dtypeOf(op));
  });
}

} // namespace

std::pair<Formula, Formula> normalizeAgain(NormalizeOp op, Backward &b) {
  Formula forward = widened(b(op.getInput()));
  Formula x = widened(b.saved(op.getInput()));
  if (!op.getRms()) {
    Formula centre = forward.reduce(ReduceKind::Mean, op.getAxes());
    forward = forward - centre;
    x = x - b.saved(centre);
  }
  Formula variance = (forward * forward).reduce(ReduceKind::Mean, op.getAxes());
  variance = variance + op.getEpsilon().convertToDouble();
  Formula scale = b.saved(variance.apply(UnaryKind::Rsqrt));
  return {x * scale, scale};
}

// `resize` is written as gathers beforehand.
void addCompositeRules(RuleTable &table) {
  table.add(softmax);
  table.add(normalize);
  table.add(gelu);
}

} // namespace graphc::graph

// Bounds contractions, softmax, the norms and attention.
#include "dialects/graph/GradientOps.h"
#include "tools/graphc-fuzz/Radii.h"

using namespace mlir;
using namespace graphc::graph;
using graphc::reference::Extents;
using graphc::reference::Ints;

namespace graphc::fuzz {
namespace {

using Contract =
    function_ref<HostTensor(const HostTensor &, const HostTensor &)>;

/// Magnitudes with `times` their radius. What is not finite is unknown, but for
/// an exact NaN, which is `nan`.
HostTensor sizesOf(const Bounded &x, double times, double nan) {
  return zip(
      [&](double v, double r) {
        return !isKnown(r)     ? kUnknown
               : std::isnan(v) ? nan
                               : std::fabs(v) + times * r;
      },
      x.value, x.radius);
}

/// Weights may be scaled and rounded again, which costs a unit of storage.
HostTensor contractedRadius(const Rule &rule, Contract contract,
                            const Bounded &a, const Bounded &b, double depth,
                            double nan) {
  double slack = rule.summing(depth) + rule.stored.unit;
  return zip(
      [&](double high, double size) {
        return high < rule.computed.largest
                   ? high * (1 + slack) - size + depth * rule.computed.floor
                   : kUnknown;
      },
      contract(sizesOf(a, 1, nan), sizesOf(b, 1, nan)),
      contract(sizesOf(a, 0, nan), sizesOf(b, 0, nan)));
}

/// A product of matrices inside an attention, which promises nothing of NaN.
Bounded multiply(const Rule &rule, const Bounded &a, const Bounded &b) {
  Extents shape(a.value.shape());
  auto depth = double(std::exchange(shape.back(), b.value.shape().back()));
  auto contract = [&](const HostTensor &lhs, const HostTensor &rhs) {
    return reference::matmul(lhs, rhs, shape);
  };
  return {contract(a.value, b.value),
          contractedRadius(rule, contract, a, b, depth, kUnknown)};
}

Bounded transposed(const Bounded &x) {
  Extents order = llvm::to_vector(llvm::seq(x.value.rank()));
  std::swap(order.back(), order.end()[-2]);
  return {reference::transpose(x.value, order),
          reference::transpose(x.radius, order)};
}

/// A reduction, repeated along its axes.
HostTensor across(ReduceKind kind, const HostTensor &x, Ints axes) {
  Extents shape(x.shape());
  for (int64_t axis : axes)
    shape[axis] = 1;
  return reference::broadcast(reference::reduce(kind, x, axes, shape),
                              x.shape());
}

double lengthAlong(const HostTensor &x, Ints axes) {
  double length = 1;
  for (int64_t axis : axes)
    length *= double(x.shape()[axis]);
  return length;
}

/// exp(x) / sum(exp(x)) is least where its own x is and the others are
/// greatest. A row of -infinity gives zeros here.
Bounded softmax(const Rule &rule, const Bounded &x, Ints axes, bool log) {
  double unit = rule.computed.unit,
         slack = rule.summing(lengthAlong(x.value, axes));
  HostTensor peak = across(ReduceKind::Max, x.value, axes);
  auto logarithms = [&](double side) {
    return zip(
        [&](double v, double r, double top) -> double {
          if (!isKnown(r))
            return NAN;
          if (v == -kUnknown)
            return v;
          return v - top + side * (r + unit * (16 + 8 * (top - v)));
        },
        x.value, x.radius, peak);
  };
  auto totalOf = [&](const HostTensor &terms) {
    return across(ReduceKind::Sum,
                  zip([](double v) { return std::exp(v); }, terms), axes);
  };
  auto weights = [&](double side) {
    return zip(
        [&](double term, double total) {
          double weight =
              term == -kUnknown && total == 0 ? term : term - std::log(total);
          weight += side * (slack + 16 * unit * std::log1p(total));
          return log ? weight : std::exp(weight);
        },
        logarithms(side), totalOf(logarithms(-side)));
  };
  HostTensor value = weights(0);
  return {value, zip(
                     [&](double v, double low, double high) {
                       return std::isnan(v) ? kUnknown
                                            : std::max(distance(v, low),
                                                       distance(v, high)) +
                                                  rule.computed.floor;
                     },
                     value, weights(-1), weights(1))};
}

HostTensor normalizedRadius(const Rule &rule, NormalizeOp op) {
  const Bounded &x = rule.in[0];
  double slack = rule.summing(lengthAlong(x.value, op.getAxes()));
  auto mean = [&](const HostTensor &terms) {
    return across(ReduceKind::Mean, terms, op.getAxes());
  };
  auto meanSquare = [&](const HostTensor &terms) {
    return mean(zip(std::multiplies(), terms, terms));
  };
  HostTensor centred = x.value, moved = x.radius;
  if (!op.getRms()) {
    centred = zip(std::minus(), x.value, mean(x.value));
    moved = zip([&](double r, double shift,
                    double size) { return r + shift + slack * size; },
                x.radius, mean(x.radius), mean(sizesOf(x, 1, kUnknown)));
  }
  double epsilon = op.getEpsilon().convertToDouble();
  return zip(
      [&](double y, double r, double variance, double wobble) {
        double least = std::sqrt(variance + epsilon) - std::sqrt(wobble);
        if (!(least > 1e-12 && variance < 1e24))
          return kUnknown;
        return (r + std::fabs(y) * std::sqrt(wobble)) / least +
               2 * slack * std::fabs(y);
      },
      rule.value, moved, meanSquare(centred), meanSquare(moved));
}

template <typename Op>
Bounded scoresOf(const Rule &rule, Op op) {
  Bounded scores = multiply(rule, rule.in[0], transposed(rule.in[1]));
  Ints shape = scores.value.shape();
  int64_t keys = shape.back(), queries = shape.end()[-2], offset = keys;
  if (op.getCausal())
    offset = *op.getCausal()->front().evaluate(rule.symbols);
  double scale = op.getScale().convertToDouble();
  for (int64_t i : llvm::seq(scores.value.elementCount())) {
    double mask = op.getMask() ? rule.in.back().value.getFloat(i) : 0;
    double radius = op.getMask() ? rule.in.back().radius.getFloat(i) : 0;
    double score = mask;
    if (i % keys > i / keys % queries + offset) {
      score = -kUnknown;
      radius = 0;
    } else if (!(mask <= AttentionOp::kHidden)) {
      score += scale * scores.value.getFloat(i);
      radius += std::fabs(scale) * scores.radius.getFloat(i) +
                4 * rule.computed.unit * (std::fabs(score) + std::fabs(mask));
    }
    scores.value.setFloat(i, score);
    scores.radius.setFloat(i, radius);
  }
  return scores;
}

/// Weights that a kernel may round to the operands' type.
Bounded asOperand(const Rule &rule, Bounded x) {
  x.radius = zip(
      [&](double v, double r) {
        double size = std::fabs(v) + r;
        return size < rule.stored.largest
                   ? r + size * rule.stored.unit + rule.stored.floor
                   : kUnknown;
      },
      x.value, x.radius);
  return x;
}

HostTensor statisticsRadius(const Rule &rule, AttentionStatisticsOp op) {
  Bounded scores = scoresOf(rule, op);
  int64_t keys = scores.value.shape().back();
  HostTensor radius(DType::F64, rule.value.shape());
  for (int64_t row : llvm::seq(radius.elementCount() / 2)) {
    double peak = rule.value.getFloat(2 * row), worst = 0;
    for (int64_t i : llvm::seq(row * keys, (row + 1) * keys)) {
      // What lies far below the peak changes neither term.
      double r = scores.radius.getFloat(i);
      if (!(scores.value.getFloat(i) + r < peak - 100))
        worst = isKnown(r) ? std::max(worst, r) : kUnknown;
    }
    radius.setFloat(2 * row, worst);
    radius.setFloat(2 * row + 1, 2 * worst + 4 * rule.summing(double(keys)));
  }
  return radius;
}

HostTensor gradientRadius(const Rule &rule, AttentionGradientOp op) {
  const Bounded &cotangent = rule.in[3], &statistics = rule.in[4],
                &delta = rule.in[5];
  Bounded weights = scoresOf(rule, op),
          slopes = multiply(rule, cotangent, transposed(rule.in[2]));
  int64_t keys = weights.value.shape().back();
  double unit = rule.computed.unit,
         scale = std::fabs(op.getScale().convertToDouble());
  for (int64_t i : llvm::seq(weights.value.elementCount())) {
    int64_t row = i / keys;
    double score = weights.value.getFloat(i),
           peak = statistics.value.getFloat(2 * row);
    double exponent = score - peak - statistics.value.getFloat(2 * row + 1);
    double error = weights.radius.getFloat(i) +
                   statistics.radius.getFloat(2 * row) +
                   statistics.radius.getFloat(2 * row + 1);
    if (std::isfinite(exponent))
      error += 8 * unit * (2 + std::fabs(score) + std::fabs(peak) - exponent);
    // As in a softmax, a subnormal weight may be zero, whatever multiplies it.
    double weight = std::exp(exponent),
           most = std::exp(exponent + error) + rule.computed.floor;
    weights.value.setFloat(i, weight);
    weights.radius.setFloat(i, most - weight);

    double slope = slopes.value.getFloat(i), shift = delta.value.getFloat(row);
    double size = std::fabs(slope - shift),
           slack = slopes.radius.getFloat(i) + delta.radius.getFloat(row) +
                   4 * unit * (std::fabs(slope) + std::fabs(shift));
    slopes.value.setFloat(i, scale * weight * size);
    slopes.radius.setFloat(i, scale * (most * (size + slack) - weight * size));
  }
  if (op.getTarget() == AttentionOperand::Value)
    return multiply(rule, transposed(asOperand(rule, weights)), cotangent)
        .radius;
  slopes = asOperand(rule, slopes);
  return op.getTarget() == AttentionOperand::Query
             ? multiply(rule, slopes, rule.in[1]).radius
             : multiply(rule, transposed(slopes), rule.in[0]).radius;
}

/// Whether `value` may be the weights of an attention that gets recognised.
bool comesFromSoftmax(Value value) {
  while (isa_and_present<CastOp, ReshapeOp, SelectOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperands().back();
  return value.getDefiningOp<SoftmaxOp>();
}

} // namespace

HostTensor layerRadius(const Rule &rule) {
  Operation *any = rule.op;
  if (auto op = dyn_cast<SoftmaxOp>(any))
    return softmax(rule, rule.in[0], op.getAxes(), op.getLog()).radius;
  if (auto op = dyn_cast<NormalizeOp>(any))
    return normalizedRadius(rule, op);
  if (auto op = dyn_cast<AttentionStatisticsOp>(any))
    return statisticsRadius(rule, op);
  if (auto op = dyn_cast<AttentionGradientOp>(any))
    return gradientRadius(rule, op);
  if (auto op = dyn_cast<AttentionOp>(any)) {
    if (rule.in[1].value.shape().end()[-2] == 0)
      return filled(rule.value.shape(), 0);
    Bounded weights =
        softmax(rule, scoresOf(rule, op), rule.value.rank() - 1, false);
    return multiply(rule, asOperand(rule, weights), rule.in[2]).radius;
  }

  const Bounded &a = rule.in[0], &b = rule.in[1];
  auto contract = [&](const HostTensor &lhs, const HostTensor &rhs) {
    return rule.evaluate({lhs, rhs});
  };
  if (isa<MatmulOp>(any))
    return contractedRadius(
        rule, contract, a, b, double(a.value.shape().back()),
        comesFromSoftmax(any->getOperand(0)) ? kUnknown : 0);
  // Whether padding is skipped or multiplied shows only with such a filter.
  if (!llvm::all_of(elementsOf(sizesOf(b, 1, kUnknown)), isKnown))
    return rule.unknown();
  return contractedRadius(
      rule, contract, a, b,
      double(reference::countOf(b.value.shape().drop_front())), 0);
}

} // namespace graphc::fuzz

// Finds GELU, layer norm and RMS norm where an exporter has spelled them out.
// As composites they keep their statistics in f32 and their results in f16.
#include "passes/graph/Constants.h"
#include "passes/graph/Matching.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

#include <numbers>

using namespace mlir;

namespace graphc::graph {
namespace {

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> multiply(const Cubic &a, const Cubic &b) {
  Cubic result{};
  for (auto [i, left] : llvm::enumerate(a))
    for (auto [j, right] : llvm::enumerate(b)) {
      if (i + j < result.size())
        result[i + j] += left * right;
      else if (left != 0 && right != 0)
        return std::nullopt;
    }
  return result;
}

/// `value` as a polynomial in `x`, if at most `depth` ops lead there.
std::optional<Cubic> asCubic(Value value, Value x, int depth = 6) {
  if (value == x)
    return Cubic{0, 1};
  if (std::optional<double> number = splatValue(value))
    return Cubic{*number};
  auto op = value.getDefiningOp<BinaryOp>();
  if (!op || depth == 0)
    return std::nullopt;
  std::optional<Cubic> a = asCubic(op.getLhs(), x, depth - 1),
                       b = asCubic(op.getRhs(), x, depth - 1);
  if (!a || !b)
    return std::nullopt;
  if (op.getKind() == BinaryKind::Mul)
    return multiply(*a, *b);
  if (op.getKind() == BinaryKind::Pow && op.getLhs() == x && *b == Cubic{3})
    return Cubic{0, 0, 0, 1};
  if (op.getKind() == BinaryKind::Div && *b == Cubic{b->front()})
    return multiply(*a, {1 / b->front()});
  if (op.getKind() != BinaryKind::Add)
    return std::nullopt;
  for (auto [sum, term] : llvm::zip(*a, *b))
    sum += term;
  return a;
}

/// Whether `value` is `wanted` of `x`, but for the rounding of its constants.
bool computes(Value value, Value x, const Cubic &wanted) {
  std::optional<Cubic> found = value ? asCubic(value, x) : std::nullopt;
  DType dtype = dtypeOf(x);
  double tolerance = dtype == DType::F64   ? 1e-15
                     : dtype == DType::F32 ? 1e-6
                                           : 2e-3;
  return found && llvm::equal(*found, wanted, [&](double a, double b) {
           return std::fabs(a - b) <= tolerance * b;
         });
}

/// gelu(x), if `share` is 1 + erf(x / sqrt(2)) or its approximation.
Value geluWithShare(Value x, Value share, GraphBuilder &builder) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  constexpr double kSlope = sqrt2 * inv_sqrtpi;
  for (auto [curve, one] : operandsOf(BinaryKind::Add, share)) {
    bool exact = computes(operandOf(UnaryKind::Erf, curve), x, {0, 1 / sqrt2});
    if (splatValue(one) == 1 &&
        (exact || computes(operandOf(UnaryKind::Tanh, curve), x,
                           {0, kSlope, 0, 0.044715 * kSlope}))) {
      inheritLocation(builder, curve.getDefiningOp());
      return builder.create<GeluOp>(x, /*approximate=*/!exact);
    }
  }
  return {};
}

/// 0.5 * x * share, grouped in any way -> gelu(x)
Value recognizeGelu(BinaryOp op, GraphBuilder &builder) {
  Scaled whole = withoutFactor(op);
  for (auto [left, right] : operandsOf(BinaryKind::Mul, whole.value))
    for (Scaled x : {Scaled{left}, withoutFactor(left)})
      if (Scaled share = withoutFactor(right);
          whole.factor * x.factor * share.factor == 0.5)
        if (Value gelu = geluWithShare(x.value, share.value, builder))
          return gelu;
  return {};
}

ReduceOp asMean(Value value) {
  auto op = beforeBroadcast(value).getDefiningOp<ReduceOp>();
  return op && op.getKind() == ReduceKind::Mean ? op : ReduceOp();
}

/// x / sqrt(spread) -> normalize, if `spread` is mean(x * x) + epsilon.
Value normalizeBy(Value x, Value spread, GraphBuilder &builder) {
  if (!spread)
    return {};
  for (auto [variance, other] : operandsOf(BinaryKind::Add, spread)) {
    ReduceOp mean = asMean(variance);
    double epsilon = splatValue(other).value_or(-1);
    if (!mean || !(epsilon >= 0 && epsilon < 1) ||
        !llvm::is_contained(operandsOf(BinaryKind::Mul, mean.getInput()),
                            std::pair(x, x)))
      continue;
    bool rms = true;
    for (auto [raw, centre] : operandsOf(BinaryKind::Sub, x))
      if (ReduceOp first = asMean(centre);
          first && first.getInput() == raw && first.getAxes() == mean.getAxes())
        std::tie(x, rms) = std::pair(raw, false);
    inheritLocation(builder, mean);
    return builder.create<NormalizeOp>(x, mean.getAxes(), APFloat(epsilon),
                                       rms);
  }
  return {};
}

/// The `y` of rsqrt(y) or 1 / sqrt(y).
Value underInverseRoot(Value value) {
  for (auto [one, root] : operandsOf(BinaryKind::Div, value))
    if (splatValue(one) == 1)
      return operandOf(UnaryKind::Sqrt, root);
  return operandOf(UnaryKind::Rsqrt, value);
}

Value recognizeNormalize(BinaryOp op, GraphBuilder &builder) {
  for (auto [x, root] : operandsOf(BinaryKind::Div, op))
    if (Value result = normalizeBy(
            x, operandOf(UnaryKind::Sqrt, beforeBroadcast(root)), builder))
      return result;
  for (auto [x, factor] : operandsOf(BinaryKind::Mul, op))
    if (Value result =
            normalizeBy(x, underInverseRoot(beforeBroadcast(factor)), builder))
      return result;
  return {};
}

struct RecognizeComposites : FunctionPass<RecognizeComposites> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RecognizeComposites)
  StringRef getArgument() const override { return "recognize-composites"; }
  StringRef getDescription() const override {
    return "Find GELU, layer norm and RMS norm among primitives";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(recognizeGelu);
    rules.add(recognizeNormalize);
    rules.apply(getOperation());
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createRecognizeCompositesPass() {
  return std::make_unique<graph::RecognizeComposites>();
}

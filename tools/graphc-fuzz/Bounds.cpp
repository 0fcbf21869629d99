// Finds an op's value and rounds it, and bounds the ops that move, combine or
// order elements.
#include "dialects/graph/GradientOps.h"
#include "dialects/graph/Indexing.h"
#include "dialects/graph/ShaderOp.h"
#include "lib/reference/Interpreter.h"
#include "lib/support/Half.h"
#include "tools/graphc-fuzz/Radii.h"

using namespace mlir;
using namespace graphc::graph;
using graphc::reference::AroundAxis;

namespace graphc::fuzz {
namespace {

HostTensor widen(const HostTensor &tensor) {
  return isFloat(tensor.dtype()) ? reference::convert(tensor, DType::F64)
                                 : tensor;
}

bool isHeldBy(DType dtype, double value) {
  if (dtype == DType::F64)
    return true;
  auto single = float(value);
  return single == value && std::fpclassify(single) != FP_SUBNORMAL &&
         (dtype != DType::F16 || halfToFloat(floatToHalf(single)) == single) &&
         (dtype != DType::BF16 ||
          bfloatToFloat(floatToBfloat(single)) == single);
}

/// Adds the rounding to `dtype`, which a kernel may or may not do.
void round(Bounded &x, DType dtype) {
  Format format = formatOf(dtype);
  auto widened = [&](double value, double radius) {
    if (!isKnown(radius))
      return kUnknown;
    if (!std::isfinite(value) || (radius == 0 && isHeldBy(dtype, value)))
      return 0.0;
    double size = std::fabs(value) + radius;
    return size < format.largest ? radius + size * format.unit + format.floor
                                 : kUnknown;
  };
  x.radius = zip(widened, x.value, x.radius);
}

/// The op with `part` of each operand that holds data. Indices and segments
/// stay as they are.
HostTensor onData(const Rule &rule,
                  function_ref<HostTensor(const Bounded &)> part) {
  std::vector<HostTensor> operands;
  for (auto [position, operand] : llvm::enumerate(rule.in))
    operands.push_back(position == 1 &&
                               isa<GatherOp, ScatterOp, ScanOp>(rule.op)
                           ? operand.value
                           : part(operand));
  return rule.evaluate(operands);
}

HostTensor movedRadius(const Rule &rule) {
  HostTensor radius = onData(rule, [](const Bounded &x) { return x.radius; });
  if (auto gather = dyn_cast<GatherOp>(rule.op)) {
    ArrayRef<double> indices = elementsOf(rule.in[1].radius);
    int64_t inner =
        AroundAxis(rule.in[0].value.shape(), gather.getAxis()).inner;
    for (int64_t i : llvm::seq(radius.elementCount()))
      radius.mutableData<double>()[i] += indices[i / inner % indices.size()];
  }
  return radius;
}

/// NaN in each result that an unknown element reaches.
HostTensor reachOfUnknown(const Rule &rule) {
  return onData(rule, [](const Bounded &x) {
    return zip([](double r) { return isKnown(r) ? 0 : NAN; }, x.radius);
  });
}

/// The op on `size(magnitude, radius)` of the finite elements, and 0 for
/// others.
template <typename Size>
HostTensor onSizes(const Rule &rule, Size size) {
  return onData(rule, [&](const Bounded &x) {
    return zip(
        [&](double v, double r) -> double {
          return std::isfinite(v) && isKnown(r) ? size(std::fabs(v), r) : 0;
        },
        x.value, x.radius);
  });
}

/// The most elements that one result combines.
double termsOf(const Rule &rule) {
  if (auto pool = dyn_cast<PoolOp>(rule.op))
    return double(reference::countOf(pool.getWindow()));
  if (auto scan = dyn_cast<ScanOp>(rule.op))
    return double(rule.value.shape()[scan.getAxis()]);
  if (isa<ScatterOp>(rule.op))
    return double(rule.in[1].value.elementCount() + 1);
  return double(rule.in[0].value.elementCount()) /
         double(rule.value.elementCount());
}

/// Sums, means, minima and maxima grow with each of their elements.
HostTensor monotoneRadius(const Rule &rule, bool sums) {
  auto end = [&](double side) {
    return onData(rule, [&](const Bounded &x) { return endOf(x, side); });
  };
  double terms = termsOf(rule), slack = sums ? rule.summing(terms) : 0;
  return zip(
      [&](double value, double low, double high, double size, double unknown) {
        if (std::isnan(unknown) ||
            (sums && size * terms > rule.computed.largest))
          return kUnknown;
        return std::max(distance(value, low), distance(value, high)) +
               (sums ? slack * size + terms * rule.computed.floor : 0);
      },
      rule.value, end(-1), end(1), onSizes(rule, std::plus()),
      reachOfUnknown(rule));
}

/// In some order of the factors, a product passes through that of all above 1.
HostTensor productRadius(const Rule &rule) {
  double terms = termsOf(rule);
  return zip(
      [&](double value, double high, double peak, double unknown) {
        if (std::isnan(unknown) || !std::isfinite(value) ||
            !(peak < rule.computed.largest))
          return kUnknown;
        return high * (1 + 2 * terms * rule.computed.unit) - std::fabs(value) +
               peak * terms * rule.computed.floor;
      },
      rule.value, onSizes(rule, std::plus()),
      onSizes(rule, [](double v, double r) { return std::max(v + r, 1.0); }),
      reachOfUnknown(rule));
}

std::optional<ReduceKind> combinationOf(Operation *op) {
  if (auto pool = dyn_cast<PoolOp>(op))
    return pool.getKind() == PoolKind::Max ? ReduceKind::Max : ReduceKind::Sum;
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return reductionOf(scatter.getKind());
  return isa<ScanOp>(op) ? cast<ScanOp>(op).getKind()
                         : cast<ReduceOp>(op).getKind();
}

HostTensor integerRadius(const Rule &rule) {
  return zip([](double reach) { return std::isnan(reach) ? kUnknown : 0; },
             reachOfUnknown(rule));
}

HostTensor combinedRadius(const Rule &rule) {
  if (rule.in.size() > 1 && hasUnknown(rule.in[1]))
    return rule.unknown();
  if (!isFloat(rule.value.dtype()))
    return integerRadius(rule);
  std::optional<ReduceKind> kind = combinationOf(rule.op);
  if (kind == ReduceKind::Prod)
    return productRadius(rule);
  return monotoneRadius(rule,
                        kind == ReduceKind::Sum || kind == ReduceKind::Mean);
}

/// Whether two elements compare in the same way on every device.
bool areOrdered(const Bounded &x, int64_t first, int64_t second) {
  double radii = x.radius.getFloat(first) + x.radius.getFloat(second);
  return radii == 0 ||
         (isKnown(radii) && !(std::fabs(x.value.getFloat(first) -
                                        x.value.getFloat(second)) <= radii));
}

/// A sort is decided by its neighbours, and an extreme by all other elements.
HostTensor orderRadius(const Rule &rule, int64_t axis) {
  const Bounded &keys = rule.in[0];
  AroundAxis from(keys.value.shape(), axis), to(rule.value.shape(), axis);
  HostTensor radius(DType::F64, rule.value.shape());
  for (int64_t row : llvm::seq(from.outer * from.inner)) {
    auto placed = [&](int64_t i) {
      return from.offset(row, rule.value.getInteger(to.offset(row, i)));
    };
    bool isDecided = llvm::all_of(llvm::seq(from.extent), [&](int64_t i) {
      if (isa<SortOp>(rule.op))
        return i == 0 || areOrdered(keys, placed(i - 1), placed(i));
      int64_t other = from.offset(row, i);
      return other == placed(0) || areOrdered(keys, placed(0), other);
    });
    for (int64_t i = 0; !isDecided && i < to.extent; ++i)
      radius.setFloat(to.offset(row, i), kUnknown);
  }
  return radius;
}

/// Weights may be negative, have the elements' type, and depend on a rounded
/// coordinate, so each element is bounded by the worst of its row.
HostTensor interpolatedRadius(const Rule &rule, ResizeOp op) {
  constexpr double kMostWeight = 4;
  const Bounded &x = rule.in[0];
  int64_t axis = op.getAxis();
  HostTensor real = reference::convert(x.value, DType::F64);
  double share = rule.computed.unit * 16 * double(real.shape()[axis] + 4) +
                 2 * rule.stored.unit;
  HostTensor errors =
      zip([&](double v,
              double r) { return kMostWeight * (r + share * std::fabs(v)); },
          real, x.radius);
  reference::Extents rows(real.shape());
  rows[axis] = 1;
  HostTensor radius = reference::broadcast(
      reference::reduce(ReduceKind::Max, errors, axis, rows),
      rule.value.shape());
  if (isFloat(x.value.dtype()))
    return radius;
  return zip(
      [](double v, double r) {
        return std::fabs(v - std::floor(v) - 0.5) > r ? 0 : kUnknown;
      },
      rule.evaluate(real), radius);
}

bool isContraction(Operation *op) {
  return isa<MatmulOp, ConvOp, ConvTransposeOp, AttentionOp,
             AttentionStatisticsOp, AttentionGradientOp>(op);
}

bool onlyMoves(Operation *op) {
  if (auto resize = dyn_cast<ResizeOp>(op))
    return resize.getMode() != ResizeMode::Linear &&
           resize.getMode() != ResizeMode::Cubic;
  return isa<ViewOpInterface, PadOp, ConcatOp, GatherOp>(op);
}

/// The maximum of its left operand, if `value` compares with that.
ReduceOp peakOf(Value value, CompareKind kind) {
  auto compare = value.getDefiningOp<CompareOp>();
  if (!compare || compare.getKind() != kind)
    return {};
  auto spread = compare.getRhs().getDefiningOp<BroadcastOp>();
  auto peak =
      (spread ? spread.getInput() : compare.getRhs()).getDefiningOp<ReduceOp>();
  return peak && peak.getKind() == ReduceKind::Max &&
                 peak.getInput() == compare.getLhs()
             ? peak
             : ReduceOp();
}

/// Whether `op` is x > max(x) or all(x < max(x)), whatever x was rounded to.
bool isFalseOfAnyValue(Operation *op) {
  auto all = dyn_cast<ReduceOp>(op);
  if (!all || all.getKind() != ReduceKind::Min)
    return bool(peakOf(op->getResult(0), CompareKind::Gt));
  ReduceOp peak = peakOf(all.getInput(), CompareKind::Lt);
  return peak && peak.getAxes() == all.getAxes();
}

HostTensor radiusOf(const Rule &rule) {
  Operation *op = rule.op;
  if (rule.in.empty() || isFalseOfAnyValue(op) ||
      rule.value.elementCount() == 0)
    return filled(rule.value.shape(), 0);
  if (isa<ShaderOp>(op))
    return rule.in[0].radius;
  if (onlyMoves(op))
    return movedRadius(rule);
  if (op->hasTrait<Elementwise>() || isa<GeluOp>(op))
    return elementwiseRadius(rule);
  if (isa<ReduceOp, ScanOp, PoolOp, ScatterOp>(op))
    return combinedRadius(rule);
  if (isa<SortOp, ArgReduceOp>(op))
    return orderRadius(rule, op->getAttrOfType<IntegerAttr>("axis").getInt());
  if (auto resize = dyn_cast<ResizeOp>(op))
    return interpolatedRadius(rule, resize);
  if (isa<MergeRunsOp, SearchOp>(op))
    return filled(rule.value.shape(),
                  llvm::any_of(rule.in, hasUnknown) ? kUnknown : 0);
  return isFloat(rule.value.dtype()) ? layerRadius(rule) : integerRadius(rule);
}

/// That of a contraction with constant weights, and of what folding sees
/// through: arithmetic with constants, and moves and casts that may cancel.
double leverageOf(const Rule &rule) {
  if (!isFloat(rule.value.dtype()))
    return 0;
  double most = 0;
  if (isa<MatmulOp, ConvOp, ConvTransposeOp>(rule.op) &&
      rule.in[1].isConstant &&
      rule.stored.floor == formatOf(DType::F16).floor) {
    const Bounded &x = rule.in[0];
    HostTensor sums =
        rule.evaluate({zip(
                           [](double v, double r) {
                             return std::isfinite(v + r) ? std::fabs(v) + r : 0;
                           },
                           x.value, x.radius),
                       filled(rule.in[1].value.shape(), 1)});
    for (double sum : elementsOf(sums))
      most = std::max(most, sum);
  } else if (onlyMoves(rule.op) || isa<CastOp>(rule.op) ||
             (isa<BinaryOp>(rule.op) &&
              llvm::any_of(rule.in, std::mem_fn(&Bounded::isConstant)))) {
    for (const Bounded &x : rule.in)
      most = std::max(most, x.leverage);
  }
  return most;
}

/// sum(x * w) * s may be computed as sum(x * round(w * s)). A unit of each w is
/// in the contraction's radius already, and shrinks with s. But a subnormal
/// w * s is off by up to half of f16's `floor` however small s is, which moves
/// the sum by that times sum(|x|).
double foldingError(Operation *op, double leverage) {
  auto binary = dyn_cast<BinaryOp>(op);
  bool scales = binary && (binary.getKind() == BinaryKind::Mul ||
                           binary.getKind() == BinaryKind::Div);
  return scales ? leverage * formatOf(DType::F16).floor / 2 : 0;
}

llvm::Expected<HostTensor> valueOf(Operation *op, ArrayRef<Bounded> in,
                                   const SymbolValues &symbols) {
  if (isa<ShaderOp>(op))
    return reference::unary(UnaryKind::Neg, in[0].value);
  std::vector<HostTensor> operands;
  for (const Bounded &operand : in)
    operands.push_back(operand.value);
  if (isa<BitcastOp>(op) && isFloat(operands[0].dtype()))
    operands[0] = reference::convert(operands[0], dtypeOf(op->getOperand(0)));
  auto results = reference::evaluate(op, operands, symbols);
  if (!results)
    return results.takeError();
  return widen(results->front());
}

} // namespace

Format formatOf(DType dtype) {
  switch (dtype) {
  case DType::F16:
    return {0x1p-11, 0x1p-24, 65504};
  case DType::BF16:
    return {0x1p-8, 0x1p-125, 0x1p126};
  case DType::F64:
    // The reference itself rounds to 2^-53.
    return {0x1p-51, 0x1p-1021, 0x1p1022};
  default:
    // Devices may flush subnormals, and need not divide by more than 2^126.
    return {0x1p-24, 0x1p-125, 0x1p126};
  }
}

HostTensor Rule::evaluate(ArrayRef<HostTensor> operands) const {
  return widen(
      llvm::cantFail(reference::evaluate(op, operands, symbols)).front());
}

Bounded exactly(const HostTensor &tensor) {
  return {widen(tensor), HostTensor(DType::F64, tensor.shape())};
}

llvm::Expected<Bounded> bound(Operation *op, std::vector<Bounded> in,
                              const SymbolValues &symbols, bool f16) {
  DType dtype = dtypeOf(op->getResult(0));
  bool isEmbedding = isa<GatherOp>(op) && rankOf(op->getOperand(0)) == 2;
  bool narrows = f16 && (isContraction(op) || isEmbedding ||
                         llvm::any_of(in, std::mem_fn(&Bounded::narrowed)));
  for (auto [operand, value] : llvm::zip_equal(in, op->getOperands()))
    if (narrows && !operand.narrowed && dtypeOf(value) == DType::F32)
      round(operand, DType::F16);

  llvm::Expected<HostTensor> value = valueOf(op, in, symbols);
  if (!value)
    return value.takeError();
  // A cast to f64 and back is dropped before the policy applies.
  bool mayVanish = isa<CastOp>(op) && dtype == DType::F64;
  Bounded result{*value, {}, narrows && (dtype == DType::F32 || mayVanish)};
  DType stored = result.narrowed ? DType::F16 : dtype;
  Rule rule{op,
            symbols,
            std::move(in),
            *value,
            formatOf(stored),
            formatOf(dtype == DType::F64 ? dtype : DType::F32)};
  result.isConstant = llvm::all_of(rule.in, [](const Bounded &x) {
    return x.isConstant || x.value.elementCount() == 0;
  });
  result.leverage = leverageOf(rule);
  result.radius = zip(
      [error = foldingError(op, result.leverage)](double radius) {
        return isKnown(radius) ? radius + error : kUnknown;
      },
      radiusOf(rule));
  if (isFloat(dtype) && !onlyMoves(op))
    round(result, stored);
  return result;
}

} // namespace graphc::fuzz

// Bounds a function by its values at the ends of its operands' intervals, and
// adds the error that lib/scalar allows it.
#include "tools/graphc-fuzz/Radii.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

/// The furthest that the result moves at a corner, which bounds a function that
/// is monotone in each operand.
HostTensor spreadAtCorners(const Rule &rule) {
  HostTensor value = reference::convert(rule.value, DType::F64);
  HostTensor spread(DType::F64, value.shape());
  for (unsigned corner : llvm::seq(1U << rule.in.size())) {
    std::vector<HostTensor> ends;
    for (auto [position, x] : llvm::enumerate(rule.in))
      ends.push_back(endOf(x, corner >> position & 1 ? 1 : -1));
    spread =
        zip([](double most, double v,
               double end) { return std::max(most, distance(v, end)); },
            spread, value, reference::convert(rule.evaluate(ends), DType::F64));
  }
  return spread;
}

/// The sign of a zero is not tracked, so zero counts as an interval around it.
bool mayBeZero(double value, double radius) {
  return std::fabs(value) <= radius;
}

double unaryRadius(UnaryKind kind, const Format &format, double x, double r,
                   double y, double spread) {
  using enum UnaryKind;
  double size = std::isfinite(y) ? std::fabs(y) + spread : 0;
  double own = 16 * format.unit * size + format.floor;
  switch (kind) {
  case Neg:
  case Abs:
  case Sign:
  case Floor:
  case Ceil:
  case Round:
  case Trunc:
    return spread;
  case Rsqrt:
    return mayBeZero(x, r) ? kUnknown : spread + own;
  case Sin:
  case Cos:
    return r + own;
  case Tan:
    // Across a pole, one end has moved by more than the value itself.
    return r > 0.1 || (std::fabs(y) > 1 && spread > std::fabs(y))
               ? kUnknown
               : spread + own;
  case Asin:
  case Acos:
  case Atanh:
    // Both ends may lie outside the domain, and the middle inside it.
    return r > 0.5 ? kUnknown : spread + own;
  case Exp:
  case Sigmoid:
  case Softplus:
    return spread + own +
           4 * std::min(std::fabs(x), 100.0) * format.unit * size;
  default:
    return spread + own;
  }
}

/// Sums and products of these are exact in any order.
bool isPlain(double value, double radius) {
  return radius == 0 && std::fabs(value) <= 256 &&
         value * 16 == std::floor(value * 16);
}

double binaryRadius(BinaryKind kind, const Rule *rule, double a, double ra,
                    double b, double rb, double y, double spread) {
  using enum BinaryKind;
  const Format &format = rule->computed;
  auto share = [&](double units, double size) {
    return spread + format.floor +
           (std::isfinite(size) ? units * format.unit * (size + spread) : 0);
  };
  bool isExact = isPlain(a, ra) && isPlain(b, rb);
  switch (kind) {
  case Add:
  case Sub:
    // Constant terms may be added first, and their sum stored.
    return isExact ? 0
                   : share(rule->stored.unit / format.unit,
                           std::fabs(a) + std::fabs(b));
  case Mul:
    return isExact ? 0 : share(1, std::fabs(y));
  case Div:
    return mayBeZero(b, rb) ? kUnknown : share(6, std::fabs(y));
  case Pow:
    if (mayBeZero(a, ra) && !(ra == 0 && b > rb))
      return kUnknown;
    // pow(1, NaN) is 1, which no corner of the interval shows.
    if (std::isnan(b) && ra > 0 && mayBeZero(a - 1, ra))
      return kUnknown;
    // A negative base has a power only at whole exponents.
    return a < 0 && rb > 0 ? kUnknown : share(16, std::fabs(y));
  case Rem:
  case Mod:
    if (ra + rb == 0)
      return share(1, std::fabs(y));
    // Within one period, a jump shows at a corner.
    return ra + rb * (1 + std::fabs(a / b)) < std::fabs(b) / 8 &&
                   spread < std::fabs(b) / 4
               ? share(1, std::fabs(y))
               : kUnknown;
  default:
    return spread;
  }
}

HostTensor castRadius(const Rule &rule) {
  const Bounded &x = rule.in[0];
  if (isFloat(rule.value.dtype()))
    return zip(
        [](double v, double r, double rounded) {
          return r == 0 ? 0 : r + distance(rounded, v);
        },
        x.value, x.radius, rule.value);
  bool toBool = rule.value.dtype() == DType::Bool;
  return zip(
      [&](double v, double r, double spread) {
        return spread > 0 || (toBool && r > 0 && mayBeZero(v, r)) ? kUnknown
                                                                  : 0;
      },
      x.value, x.radius, spreadAtCorners(rule));
}

/// Where every operand is known.
HostTensor floatRadius(const Rule &rule) {
  const Bounded &a = rule.in.front(), &b = rule.in.back();
  if (auto unary = dyn_cast<UnaryOp>(rule.op))
    return zip(std::bind_front(unaryRadius, unary.getKind(), rule.computed),
               a.value, a.radius, rule.value, spreadAtCorners(rule));
  if (auto binary = dyn_cast<BinaryOp>(rule.op))
    return zip(std::bind_front(binaryRadius, binary.getKind(), &rule), a.value,
               a.radius, b.value, b.radius, rule.value, spreadAtCorners(rule));
  if (isa<CompareOp>(rule.op))
    return zip(
        [](double x, double rx, double y, double ry) {
          return rx + ry > 0 && mayBeZero(x - y, rx + ry) ? kUnknown : 0;
        },
        a.value, a.radius, b.value, b.radius);
  if (isa<CastOp>(rule.op))
    return castRadius(rule);
  if (isa<BitcastOp>(rule.op))
    return zip(
        [](double v, double r) {
          return r > 0 || v == 0 || std::isnan(v) ? kUnknown : 0;
        },
        a.value, a.radius);
  // GELU is x times a number of which only the absolute error is small.
  double share = 16 * rule.computed.unit + rule.stored.unit / 2;
  return zip([&](double x, double r) { return 1.2 * r + share * std::fabs(x); },
             a.value, a.radius);
}

} // namespace

HostTensor elementwiseRadius(const Rule &rule) {
  if (isa<SelectOp>(rule.op))
    return zip(std::plus(), rule.in[0].radius,
               rule.evaluate(
                   {rule.in[0].value, rule.in[1].radius, rule.in[2].radius}));
  HostTensor radius = isFloat(rule.in[0].value.dtype())
                          ? floatRadius(rule)
                          : filled(rule.value.shape(), 0);
  for (const Bounded &x : rule.in)
    radius =
        zip([](double own, double r) { return isKnown(r) ? own : kUnknown; },
            radius, x.radius);
  return radius;
}

} // namespace graphc::fuzz

#include "lib/onnx/ValueBounds.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace graphc::onnx {
namespace {

using namespace graph;

/// Ops further from the root, and larger constants, are taken to be anything.
constexpr int kMaxDepth = 48;
constexpr int64_t kMaxConstantElements = 1 << 16;

struct Interval {
  double lo = -INFINITY, hi = INFINITY;
};

Interval hull(Interval a, Interval b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
}

Interval times(Interval a, Interval b) {
  auto product = [](double x, double y) {
    return x == 0 || y == 0 ? 0 : x * y;
  };
  auto [lo, hi] = std::minmax({product(a.lo, b.lo), product(a.lo, b.hi),
                               product(a.hi, b.lo), product(a.hi, b.hi)});
  return {lo, hi};
}

Interval intervalOf(const Dim &dim) {
  Range range = dim.range();
  return {range.lo <= -kUnbounded ? -INFINITY : double(range.lo),
          range.hi == kUnbounded ? INFINITY : double(range.hi)};
}

/// Wider integers are as good as unbounded.
Interval intervalOf(DType dtype) {
  if (dtype == DType::Bool)
    return {0, 1};
  double count = byteSize(dtype) < 4 ? 1 << 8 * byteSize(dtype) : INFINITY;
  if (isUnsignedInteger(dtype))
    return {0, count - 1};
  return isFloat(dtype) ? Interval() : Interval{-count / 2, count / 2 - 1};
}

Interval intervalOf(ConstantOp op) {
  if (op.getType().getNumElements() > kMaxConstantElements)
    return {};
  HostTensor tensor = op.getTensor();
  Interval all{0, 0};
  for (int64_t i = 0; i < tensor.elementCount(); ++i) {
    Interval one{tensor.getFloat(i), tensor.getFloat(i)};
    all = i == 0 ? one : hull(all, one);
  }
  return all;
}

Interval apply(UnaryKind kind, Interval x) {
  using enum UnaryKind;
  switch (kind) {
  case Neg:
    return {-x.hi, -x.lo};
  case Abs:
    return {0, std::max(-x.lo, x.hi)};
  case Floor:
  case Ceil:
  case Round:
  case Trunc:
    return {std::floor(x.lo), std::ceil(x.hi)};
  case Sqrt:
    return {0, std::sqrt(std::max(x.hi, 0.0))};
  case Exp:
    return {0, std::exp(x.hi)};
  case Sigmoid:
    return {0, 1};
  case Sign:
  case Sin:
  case Cos:
  case Tanh:
  case Erf:
    return {-1, 1};
  default:
    return {};
  }
}

Interval apply(BinaryKind kind, Interval a, Interval b) {
  using enum BinaryKind;
  switch (kind) {
  case Add:
    return {a.lo + b.lo, a.hi + b.hi};
  case Sub:
    return {a.lo - b.hi, a.hi - b.lo};
  case Mul:
    return times(a, b);
  case Div:
    return b.lo > 0 || b.hi < 0 ? times(a, {1 / b.hi, 1 / b.lo}) : Interval();
  case Min:
    return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
  case Max:
    return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
  case Mod:
    return hull(b, {0, 0});
  default:
    return {};
  }
}

/// Of up to as many elements as `input` has along `axes`.
Interval combine(ReduceKind kind, Interval x, mlir::Value input,
                 ArrayRef<int64_t> axes) {
  if (kind != ReduceKind::Sum)
    return kind == ReduceKind::Prod ? Interval() : x;
  for (int64_t axis : axes)
    x = times(x, {0, intervalOf(shapeOf(input)[axis]).hi});
  return x;
}

class Analysis {
public:
  Interval of(mlir::Value value, int depth) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Interval all = intervalOf(dtypeOf(value));
    mlir::Operation *op = value.getDefiningOp();
    Interval x = op && depth < kMaxDepth ? of(op, depth + 1) : all;
    if (!isFloat(dtypeOf(value)))
      x = {std::floor(x.lo), std::ceil(x.hi)};
    return known[value] = x.lo >= all.lo && x.hi <= all.hi ? x : all;
  }

private:
  Interval of(mlir::Operation *any, int depth) {
    auto at = [&](unsigned index) { return of(any->getOperand(index), depth); };
    return llvm::TypeSwitch<mlir::Operation *, Interval>(any)
        .Case([](ConstantOp op) { return intervalOf(op); })
        .Case([](ExtentOp op) { return intervalOf(op.getValue().front()); })
        .Case([](IotaOp op) {
          return Interval{0, intervalOf(op.getSize().front()).hi};
        })
        .Case([&](UnaryOp op) { return apply(op.getKind(), at(0)); })
        .Case([&](BinaryOp op) { return apply(op.getKind(), at(0), at(1)); })
        .Case([&](SelectOp) { return hull(at(1), at(2)); })
        .Case([&](CastOp op) {
          return dtypeOf(op) == DType::Bool ? Interval() : at(0);
        })
        .Case<ViewOpInterface, GatherOp>([&](auto) { return at(0); })
        .Case<ConcatOp, PadOp>([&](auto) {
          Interval all = at(0);
          for (unsigned index = 1; index < any->getNumOperands(); ++index)
            all = hull(all, at(index));
          return all;
        })
        .Case([&](ReduceOp op) {
          return combine(op.getKind(), at(0), op.getInput(), op.getAxes());
        })
        .Case([&](ScanOp op) {
          return combine(op.getKind(), at(0), op.getInput(),
                         int64_t(op.getAxis()));
        })
        .Case<ArgReduceOp, SortOp>([](auto op) {
          return Interval{0,
                          intervalOf(shapeOf(op.getInput())[op.getAxis()]).hi};
        })
        .Case([](SearchOp op) {
          return Interval{0, intervalOf(shapeOf(op.getSorted())[0]).hi};
        })
        .Default([](mlir::Operation *) { return Interval(); });
  }

  llvm::DenseMap<mlir::Value, Interval> known;
};

} // namespace

Range boundsOf(const Tensor &integers) {
  Interval x = Analysis().of(integers.value(), 0);
  return {std::abs(x.lo) <= INT32_MAX ? int64_t(x.lo) : -kUnbounded,
          std::abs(x.hi) <= INT32_MAX ? int64_t(x.hi) : kUnbounded};
}

} // namespace graphc::onnx

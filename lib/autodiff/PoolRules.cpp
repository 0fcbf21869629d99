// The gradients of pools. Each position of the input gathers from the windows
// over it, so nothing is scattered.
#include "lib/autodiff/Axes.h"
#include "lib/autodiff/Backward.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// A window of up to this many taps is searched without a reduction.
constexpr int64_t kMostUnrolledTaps = 16;

class PoolRule {
public:
  PoolRule(PoolOp op, Backward &b)
      : op(op), b(b), g(b.g), shape(shapeOf(op.getInput())) {
    for (int64_t axis : llvm::seq<int64_t>(shape.size())) {
      Windows own{op.getSizes()[axis], op.getWindow()[axis],
                  op.getStrides()[axis], op.getDilations()[axis],
                  op.getLow()[axis]};
      if (own.taps != 1 || own.stride != 1 || own.low != 0 ||
          own.count != shape[axis])
        axes.push_back({axis, own});
    }
  }

  /// Spreading along one axis at a time leaves a few terms for each position.
  Value ofSum(Value dy) {
    for (const auto &[axis, windows] : axes) {
      dy = reshapeAxes(g, dy, axis, 1, {windows.count, 1});
      Dims spread = shapeOf(dy);
      spread[axis + 1] = windows.taps;
      dy = overlapAdd(g, g.broadcast(dy, spread), axis, windows, shape[axis]);
    }
    return dy;
  }

  Value ofMean(Formula dy) {
    Formula share = widened(dy);
    bool countsPads = op.getKind() == PoolKind::MeanWithPads;
    for (const auto &[axis, windows] : axes) {
      Formula inside = countsPads ? liesWithin(windows, -windows.low,
                                               shape[axis] + op.getHigh()[axis])
                                  : liesWithin(windows, 0, shape[axis]);
      Formula taps = inside.to(dtypeOf(Value(share)))
                         .reduce(ReduceKind::Sum, 1)
                         .reshape(windows.count);
      share = share / b(alongAxis(g, taps, axis, std::ssize(shape)));
    }
    return b(ofSum(share)).storedAs(dtypeOf(op));
  }

  /// The first tap that has a window's maximum gets all of its cotangent.
  Value ofMax(Formula dy) {
    Value taps = b.saved(op.getInput());
    // From the last axis on, so that the others keep their numbers.
    for (const auto &[axis, windows] : llvm::reverse(axes))
      taps = unfold(g, taps, axis, windows, -double(INFINITY));
    int64_t rank = rankOf(taps), count = 1;
    Dims perWindow = shapeOf(taps);
    SmallVector<int64_t> tapAxes;
    Formula number = b(g.scalar(0, DType::I32));
    Formula isInside = b(g.scalar(1, DType::Bool));
    for (auto [i, each] : llvm::enumerate(axes)) {
      const auto &[axis, windows] = each;
      int64_t at = axis + int64_t(i);
      tapAxes.push_back(at + 1);
      perWindow[at + 1] = 1;
      count *= windows.taps;
      number = number * double(windows.taps) +
               b(alongAxis(g, g.iota(windows.taps), at + 1, rank));
      isInside = isInside &
                 b(alongAxis(g, liesWithin(windows, 0, shape[axis]), at, rank));
    }
    Formula isPeak =
        isInside & attains(b(taps), b.saved(op).reshape(perWindow));
    Formula winner = least(isPeak.select(number, number.number(double(count))),
                           tapAxes, count);
    // The winners are stored, so a byte each is worth having.
    DType narrow = count < UINT8_MAX ? DType::U8 : DType::I32;
    Value dx = onlyWhere(equals(winner.to(narrow), number.to(narrow)),
                         dy.reshape(perWindow));
    for (const auto &[axis, windows] : axes)
      dx = overlapAdd(g, dx, axis, windows, shape[axis]);
    return dx;
  }

private:
  /// For each window and tap, whether it lies in `begin` .. `end` - 1.
  Formula liesWithin(const Windows &windows, const Dim &begin, const Dim &end) {
    auto integer = [&](const Dim &n) { return b(g.integer(n, DType::I32)); };
    Formula position = b(g.iota(windows.count, 1)) * integer(windows.stride) +
                       b(g.iota(windows.taps)) * integer(windows.dilation) -
                       integer(windows.low);
    return position.compare(CompareKind::Ge, integer(begin)) &
           position.compare(CompareKind::Lt, integer(end));
  }

  Formula least(Formula x, ArrayRef<int64_t> tapAxes, int64_t count) {
    if (count > kMostUnrolledTaps)
      return x.reduce(ReduceKind::Min, tapAxes);
    for (int64_t axis : tapAxes) {
      Formula all = x;
      x = b(g.slice(all, axis, 0, 1));
      for (int64_t tap : llvm::seq<int64_t>(1, shapeOf(all)[axis].value()))
        x = x.apply(BinaryKind::Min, b(g.slice(all, axis, tap, 1)));
    }
    return x;
  }

  PoolOp op;
  Backward &b;
  GraphBuilder &g;
  Dims shape;
  /// Those along which something is pooled.
  SmallVector<std::pair<int64_t, Windows>, 2> axes;
};

void pool(PoolOp op, Formula dy, Backward &b) {
  if (llvm::is_contained(op.getSizes(), 0))
    return;
  PoolRule rule(op, b);
  b.add(op.getInput(), [&] {
    return op.getKind() == PoolKind::Max   ? rule.ofMax(dy)
           : op.getKind() == PoolKind::Sum ? rule.ofSum(dy)
                                           : rule.ofMean(dy);
  });
}

} // namespace

void addPoolRules(RuleTable &table) { table.add(pool); }

} // namespace graphc::graph

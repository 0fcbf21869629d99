// The gradients of pools. Each position of the input gathers from the windows
// over it, so nothing is scattered.
#include "lib/autodiff/Axes.h"
#include "lib/autodiff/Backward.h"
#include "passes/graph/Constants.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Up to this many windows over one position are each asked for their winner.
constexpr int64_t kMostWindows = 9;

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
      dy = reshapeAxes(g, repeat(g, dy, axis, windows.taps), axis, 1,
                       {windows.count, windows.taps});
      dy = overlapAdd(g, dy, axis, windows, shape[axis]);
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
        isInside & attains(b(taps), b(taps).reduce(ReduceKind::Max, tapAxes));
    // The winners are stored, so a byte each is worth having.
    DType narrow = count < UINT8_MAX ? DType::U8 : DType::I32;
    Formula winner = isPeak.select(number, number.number(double(count)))
                         .reduce(ReduceKind::Min, tapAxes)
                         .to(narrow);
    int64_t overlaps = 1;
    for (const auto &[axis, windows] : axes)
      overlaps *= windows.pieces();
    if (overlaps <= kMostWindows) {
      Value sum = collect(winner.reshape(op.getSizes()), dy, number.number(0),
                          b(g.scalar(1, DType::Bool)), axes);
      // Readers that cannot afford the sum would have each term stored instead.
      if (sum && overlaps > 1)
        markStored(sum);
      return sum;
    }
    Value dx =
        onlyWhere(equals(winner, number.to(narrow)), dy.reshape(perWindow));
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

  /// What each position has won, of the windows over it along the `remaining`
  /// axes. Along the others, it is tap `number` of a window if `isTap`.
  Formula collect(Value winner, Value dy, Formula number, Formula isTap,
                  ArrayRef<std::pair<int64_t, Windows>> remaining) {
    if (remaining.empty())
      return onlyWhere(isTap & equals(b(winner), number.to(dtypeOf(winner))),
                       b(dy));
    int64_t axis = remaining.front().first;
    const Windows &own = remaining.front().second;
    Formula position =
        b(alongAxis(g, g.iota(shape[axis]), axis, std::ssize(shape))) +
        b(g.integer(own.low, DType::I32));
    Formula phase =
        position.apply(BinaryKind::Mod, position.number(double(own.stride)));
    Formula gap = position.number(double(own.dilation)),
            taps = position.number(double(own.taps));
    Value sum;
    for (int64_t back = 0; back < own.pieces() * own.stride;
         back += own.stride) {
      auto atPositions = [&](Value x) {
        return place(g, repeat(g, x, axis, own.stride), axis, back - own.low,
                     shape[axis]);
      };
      Formula offset = phase + double(back), tap = offset / gap;
      Formula term =
          collect(atPositions(winner), atPositions(dy), number * taps + tap,
                  isTap & equals(tap * gap, offset) &
                      tap.compare(CompareKind::Lt, taps),
                  remaining.drop_front());
      sum = sum ? b(sum) + term : term;
    }
    return b(sum);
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

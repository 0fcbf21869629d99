// Pools and direct contractions: each lane walks its own window.
//
// Neighbouring lanes ask for the same elements at different taps. Within the
// unrolled part of the walk those are loaded once, which is what makes a tile
// of a depthwise convolution cheaper than its pixels one by one.
#include "lib/emit/Evaluator.h"
#include "lib/emit/Reducer.h"
#include "lib/scalar/ScalarOps.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// How many of the positions `first + t * dilation`, for t below `window`, lie
/// in 0 .. extent - 1.
Dim countInside(const Dim &first, int64_t window, int64_t dilation,
                const Dim &extent) {
  Dim begin = max(ceilDiv(-first, dilation), 0);
  Dim end = min(ceilDiv(extent - first, dilation), window);
  return max(end - begin, 0);
}

/// What a mean pool divides by at `index`.
Dim countTaps(PoolOp op, ArrayRef<Dim> index) {
  bool withPads = op.getKind() == PoolKind::MeanWithPads;
  Dim count = 1;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(op.getInput()))) {
    Dim low = op.getLow()[axis], pads = low + op.getHigh()[axis];
    Dim first = index[axis] * op.getStrides()[axis];
    count = count * countInside(withPads ? first : first - low,
                                op.getWindow()[axis], op.getDilations()[axis],
                                withPads ? extent + pads : extent);
  }
  return count;
}

} // namespace

/// Taps to unroll: by default, so that a body has a few hundred multiply-adds.
int64_t Evaluator::unrollFor(size_t lanes) const {
  return unrollsWindows
             ? kMostUnrolledTaps
             : std::clamp<int64_t>(512 / int64_t(lanes), 7, kMostUnrolledTaps);
}

Registers Evaluator::computePool(PoolOp op, ArrayRef<Lane> lanes) {
  DType dtype = dtypeOf(op.getInput());
  Dims shape = shapeOf(op.getInput());
  Reducer reducer(
      k, op.getKind() == PoolKind::Max ? ReduceKind::Max : ReduceKind::Sum,
      dtype);
  auto addTap = [&](Index tap, Registers totals) {
    Lanes inner;
    for (const Lane &lane : lanes) {
      Access access{lane.index, {}};
      for (auto [axis, position] : llvm::enumerate(access.index)) {
        position = position * op.getStrides()[axis] +
                   tap[axis] * op.getDilations()[axis] - op.getLow()[axis];
        access.conditions.append({position, shape[axis] - 1 - position});
      }
      inner.push_back(toLane(std::move(access), lane.mask));
    }
    for (auto [total, lane, value] :
         llvm::zip(totals, inner, evaluate(op.getInput(), inner)))
      total = reducer.add(total, value, 0, lane.mask).front();
    return totals;
  };
  Registers totals =
      k.loopNest(toDims(op.getWindow()), unrollFor(lanes.size()),
                 Registers(lanes.size(), reducer.start().front()), addTap);

  if (op.getKind() == PoolKind::Mean || op.getKind() == PoolKind::MeanWithPads)
    for (auto [total, lane] : llvm::zip(totals, lanes))
      total = reducer.divide(total, countTaps(op, lane.index));
  return totals;
}

Registers Evaluator::computeContraction(const Contraction &c,
                                        ArrayRef<Lane> lanes) {
  DType dtype = dtypeOf(c.result);
  auto multiplyAdd = [&](Value a, Value b, Value sum) {
    if (isFloat(dtype))
      return k.fma(a, b, sum);
    Value term = scalar::emitBinary(k.b, BinaryKind::Mul, dtype, a, b);
    return scalar::emitBinary(k.b, BinaryKind::Add, dtype, sum, term);
  };

  // A vector of channels is one step, so that its loads merge.
  Dims steps = c.reductionShape;
  int64_t width = std::gcd(steps.back().knownDivisor(), 4);
  steps.back() = floorDiv(steps.back(), width);
  auto addStep = [&](Index step, Registers sums) {
    Lanes left, right;
    Dim first = step.back() * width;
    for (int64_t i : llvm::seq(width)) {
      step.back() = first + i;
      for (const Lane &lane : lanes) {
        left.push_back(toLane(c.lhsAt(lane.index, step), lane.mask));
        right.push_back(toLane(c.rhsAt(lane.index, step), lane.mask));
      }
    }
    Registers a = evaluateOrZero(c.lhs, left), b = evaluate(c.rhs, right);
    for (size_t i : llvm::seq(a.size())) {
      Value &sum = sums[i % sums.size()];
      sum = multiplyAdd(a[i], b[i], sum);
    }
    return sums;
  };
  return k.loopNest(steps,
                    std::max<int64_t>(unrollFor(lanes.size()) / width, 1),
                    Registers(lanes.size(), constant(dtype, 0)), addStep);
}

} // namespace graphc::emit

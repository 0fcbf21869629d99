// Ops in which each lane finds its element by a binary search.
#include "lib/emit/Evaluator.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// The answer lies from `first` to `last`, both included.
struct Interval {
  Dim first, last;
};

/// For each lane, whether the answer lies beyond its position.
using Probe =
    function_ref<Registers(ArrayRef<Dim> positions, ArrayRef<Value> masks)>;

/// Answers are at most `bound`. Each step tries to advance by half as much as
/// the one before, so all lanes take the same steps.
Dims bisect(KernelBuilder &k, ArrayRef<Interval> intervals, const Dim &bound,
            Probe isBeyond) {
  auto most = uint64_t(std::max<int64_t>(bound.range().hi, 1));
  auto longest = int64_t(llvm::bit_floor(most));
  Registers answers;
  for (const Interval &interval : intervals)
    answers.push_back(k.materialize(interval.first));
  auto advance = [&](const Dim &step, Registers known) {
    Dim stride =
        k.bind(k.shiftRight(k.materialize(longest), step), longest + 1);
    Dims positions;
    Registers masks;
    for (auto [answer, interval] : llvm::zip(known, intervals)) {
      positions.push_back(k.bind(answer, bound + 1) + stride - 1);
      masks.push_back(k.andLess(nullptr, positions.back(), interval.last));
    }
    for (auto [answer, position, mask, beyond] :
         llvm::zip(known, positions, masks, isBeyond(positions, masks)))
      answer =
          k.select(k.both(mask, beyond), k.materialize(position + 1), answer);
    return known;
  };
  return llvm::map_to_vector<4>(
      k.loop(llvm::bit_width(most), answers, advance),
      [&](Value answer) { return k.bind(answer, bound + 1); });
}

/// The two runs that a position of a merge comes from.
struct RunPair {
  RunPair(KernelBuilder &k, const Lane &lane, size_t axis, int64_t run,
          const Dim &extent)
      : lane(lane), axis(axis),
        start(floorDiv(lane.index[axis], 2 * run) * (2 * run)),
        middle(start + run), rank(lane.index[axis] - start),
        leftSize(k.bind(min(extent - start, run), run + 1)),
        rightSize(k.bind(min(max(extent - middle, 0), run), run + 1)) {}

  Lane at(const Dim &position, Value mask) const {
    Lane moved{lane.index, mask};
    moved.index[axis] = position;
    return moved;
  }
  bool follows(const RunPair &other) const {
    return start == other.start && lane.mask == other.lane.mask &&
           at(lane.index[axis] - 1, nullptr).index == other.lane.index;
  }

  Lane lane;
  size_t axis;
  /// `rank` elements of the pair come before this one.
  Dim start, middle, rank, leftSize, rightSize;
};

} // namespace

Registers Evaluator::computeSearch(SearchOp op, ArrayRef<Lane> lanes) {
  Dim size = shapeOf(op.getSorted()).front();
  Registers values = evaluate(op.getValues(), lanes);
  auto isNotGreater = [&](ArrayRef<Dim> positions, ArrayRef<Value> masks) {
    Lanes probed;
    for (auto [position, mask] : llvm::zip(positions, masks))
      probed.push_back({{position}, mask});
    Registers answers = evaluate(op.getSorted(), probed);
    for (auto [answer, value] : llvm::zip(answers, values))
      answer =
          scalar::emitCompare(k.b, CompareKind::Le, DType::I32, answer, value);
    return answers;
  };
  return llvm::map_to_vector(
      bisect(k, SmallVector<Interval>(lanes.size(), {0, size}), size,
             isNotGreater),
      [&](const Dim &count) { return k.materialize(count); });
}

/// Of the elements before a position, some number came from the left run and
/// the rest from the right. That number is searched for, and then the position
/// takes the lesser of the next two. A lane that follows another knows it.
Registers Evaluator::computeMerge(MergeRunsOp op, ArrayRef<Lane> lanes) {
  size_t axis = op.getAxis();
  int64_t run = op.getRun();
  Dim extent = shapeOf(op.getKeys())[axis];
  struct Element {
    Value position, key;
  };
  auto read = [&](const RunPair &pair, const Dim &place, Value mask) {
    mask = k.both(pair.lane.mask, mask);
    Value position = evaluate(op.getOrder(), pair.at(place, mask)).front();
    Lane source = pair.at(bindPosition(position, DType::I32, extent), mask);
    return Element{position, evaluate(op.getKeys(), source).front()};
  };
  auto precedes = [&](const Element &left, const Element &right) {
    return scalar::emitCompare(k.b, CompareKind::Le, dtypeOf(op.getKeys()),
                               left.key, right.key);
  };
  auto countFromLeft = [&](const RunPair &pair) {
    Interval interval{max(pair.rank - pair.rightSize, 0),
                      k.bind(min(pair.rank, pair.leftSize), run + 1)};
    auto isTaken = [&](ArrayRef<Dim> at, ArrayRef<Value> masks) {
      Element left = read(pair, pair.start + at[0], masks[0]);
      return Registers{precedes(
          left, read(pair, pair.middle + pair.rank - 1 - at[0], masks[0]))};
    };
    return bisect(k, interval, run, isTaken).front();
  };

  Registers positions;
  std::optional<RunPair> previous;
  Dim fromLeft;
  for (const Lane &lane : lanes) {
    RunPair pair(k, lane, axis, run, extent);
    if (!previous || !pair.follows(*previous))
      fromLeft = countFromLeft(pair);
    Dim fromRight = pair.rank - fromLeft;
    Value hasLeft = k.andLess(nullptr, fromLeft, pair.leftSize);
    Value hasRight = k.andLess(nullptr, fromRight, pair.rightSize);
    Element left = read(pair, pair.start + fromLeft, hasLeft);
    Element right = read(pair, pair.middle + fromRight, hasRight);
    Value takesLeft = k.both(hasLeft, k.select(hasRight, precedes(left, right),
                                               constant(DType::Bool, 1)));
    positions.push_back(k.select(takesLeft, left.position, right.position));
    fromLeft = k.bind(k.select(takesLeft, k.materialize(fromLeft + 1),
                               k.materialize(fromLeft)),
                      run + 1);
    previous = std::move(pair);
  }
  return positions;
}

} // namespace graphc::emit

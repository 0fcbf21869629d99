// No kernel writes where an index says. Each position of the result looks for
// its updates instead, which needs no atomics and gives the same bits each run.
//
// A stable sort puts the updates of a position side by side, a scan within
// those segments combines them, and the position searches for the last:
//
//   indices  3 0 3 1      sorted  0 1 3 3      position  0 1 2 3
//   updates  a b c d      totals  b d a a+c    search    1 2 2 4
//
// Position 2 finds the index 1 there, so it has no update. However the indices
// are spread, no thread does more than a binary search.
#include "passes/graph/ExpandScatter.h"

#include "dialects/graph/Indexing.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// So few updates are each compared with every position, in a single kernel.
constexpr int64_t kFewUpdates = 8;

class Scatter {
public:
  Scatter(ScatterOp op, GraphBuilder &g)
      : g(g), axis(op.getAxis()), shape(shapeOf(op.getInput())),
        count(product(shapeOf(op.getIndices()))),
        reduction(reductionOf(op.getKind())) {
    Position position =
        toPosition(g, g.reshape(op.getIndices(), count), shape[axis]);
    targets = g.select(position.isInside, position.value, number(shape[axis]));
    Dims listed = shape;
    listed[axis] = count;
    updates = g.reshape(op.getUpdates(), listed);
    if (isFloat(dtypeOf(updates)) && byteSize(dtypeOf(updates)) < 4 &&
        reduction)
      updates = g.cast(updates, DType::F32);
  }

  Value into(Value input) {
    Value table = g.cast(input, dtypeOf(updates));
    bool isFew = count.isConstant() && count.value() <= kFewUpdates;
    return g.cast(isFew ? applyInTurn(table) : applySorted(table),
                  dtypeOf(input));
  }

private:
  Value number(const Dim &value) { return g.integer(value, DType::I32); }

  /// Makes a vector run along `axis`.
  Value alongAxis(Value vector) {
    Dims extents(shape.size(), 1);
    extents[axis] = shapeOf(vector).front();
    return g.reshape(vector, extents);
  }

  Value isOwnPosition(Value target) {
    return g.compare(CompareKind::Eq, g.iota(shape[axis]), target);
  }

  Value apply(Value table, Value isHit, Value update) {
    if (reduction)
      update = g.binary(combinerOf(*reduction), table, update);
    return g.select(alongAxis(isHit), update, table);
  }

  Value applyInTurn(Value table) {
    for (int64_t i : llvm::seq(count.value()))
      table = apply(table, isOwnPosition(g.slice(targets, 0, i, 1)),
                    g.slice(updates, axis, i, 1));
    return table;
  }

  Value applySorted(Value table) {
    Value order = g.create<SortOp>(targets, 0);
    Value sorted = g.gather(targets, order, 0);
    Value totals = g.gather(updates, order, axis);
    if (reduction)
      totals = g.create<ScanOp>(*reduction, totals,
                                g.broadcast(alongAxis(sorted), shapeOf(totals)),
                                axis);
    // With one more entry in front, a count names the last that it counted. A
    // position without updates takes that entry, which reads no memory.
    Value found = g.create<SearchOp>(sorted, g.iota(shape[axis]));
    Value isHit = isOwnPosition(
        g.gather(g.padAxis(sorted, 0, 1, 0, number(-1)), found, 0));
    totals = g.padAxis(totals, axis, 1, 0, g.scalar(0, dtypeOf(totals)));
    return apply(table, isHit,
                 g.gather(totals, g.select(isHit, found, number(0)), axis));
  }

  GraphBuilder &g;
  int64_t axis;
  Dims shape;
  Dim count;
  std::optional<ReduceKind> reduction;
  /// The position of each update; one beyond the axis for those dropped.
  Value targets;
  Value updates;
};

} // namespace

Value expandScatter(ScatterOp op, GraphBuilder &builder) {
  return Scatter(op, builder).into(op.getInput());
}

} // namespace graphc::graph

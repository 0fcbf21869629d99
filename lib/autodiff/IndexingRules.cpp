// The adjoints of gather and scatter. Each sums in a fixed order.
#include "dialects/graph/Indexing.h"
#include "lib/autodiff/Axes.h"
#include "lib/autodiff/Backward.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// A position that is taken at most this often gathers its cotangents.
constexpr size_t kMostReaders = 8;

/// With constant indices, as in a resize, the compiler lists each position's
/// readers. Null if some position has too many.
Value gatherFromReaders(GatherOp op, Formula dy, Backward &b) {
  int64_t axis = op.getAxis(), rank = rankOf(op.getInput());
  Dim extent = shapeOf(op.getInput())[axis];
  auto constant = op.getIndices().getDefiningOp<ConstantOp>();
  if (!constant || !extent.isConstant() || extent == 0)
    return {};
  HostTensor indices = constant.getTensor();
  int64_t size = extent.value(), count = indices.elementCount();
  // Entry `p` of table `k` is the `k`th reader of `p`, or -1.
  std::vector<HostTensor> tables;
  std::vector<size_t> readers(size);
  for (int64_t i : llvm::seq(count)) {
    int64_t index = indices.dtype() == DType::I32 ? indices.data<int32_t>()[i]
                                                  : indices.data<int64_t>()[i];
    index = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size - 1);
    size_t k = readers[index]++;
    if (k == kMostReaders)
      return {};
    if (k == tables.size())
      std::fill_n(tables.emplace_back(DType::I32, size).mutableData<int32_t>(),
                  size, -1);
    tables[k].mutableData<int32_t>()[index] = int32_t(i);
  }

  GraphBuilder &g = b.g;
  Value listed = reshapeAxes(g, dy, axis, rankOf(op.getIndices()), Dim(count));
  Value sum;
  for (const HostTensor &table : tables) {
    Formula reader = b(g.constant(table));
    Value exists = reader.compare(CompareKind::Ge, reader.number(0));
    Value term = onlyWhere(b(alongAxis(g, exists, axis, rank)),
                           b(g.gather(listed, reader, axis)));
    sum = sum ? b(sum) + b(term) : term;
  }
  return sum;
}

/// The position that `gather` reads for each index.
Formula clampedPositions(Formula index, const Dim &extent, Backward &b) {
  Formula zero = index.number(0);
  Formula size = b(b.g.integer(extent, dtypeOf(Value(index))));
  index = index.compare(CompareKind::Lt, zero).select(index + size, index);
  return index.apply(BinaryKind::Min, size - 1).apply(BinaryKind::Max, zero);
}

void gather(GatherOp op, Formula dy, Backward &b) {
  b.add(op.getInput(), [&] {
    if (Value direct = gatherFromReaders(op, dy, b))
      return direct;
    Dim extent = shapeOf(op.getInput())[op.getAxis()];
    return b.g.create<ScatterOp>(
        ScatterKind::Add, b.zerosLike(op.getInput()),
        clampedPositions(b.saved(op.getIndices()), extent, b), dy,
        op.getAxis());
  });
}

class ScatterRule {
public:
  ScatterRule(ScatterOp op, Backward &b)
      : op(op), b(b), axis(op.getAxis()), indices(b.saved(op.getIndices())),
        extent(shapeOf(op.getInput())[axis]) {}

  void apply(Formula dy) {
    // Every update was dropped.
    if (extent == 0)
      return;
    switch (op.getKind()) {
    case ScatterKind::Add:
      return give([&] { return dy; }, [&] { return take(dy); });
    case ScatterKind::Replace:
      return give(
          [&] {
            return put(ScatterKind::Replace, dy, b.zerosLike(op.getUpdates()));
          },
          [&] { return onlyWhere(isLastOfItsIndex(), take(dy)); });
    case ScatterKind::Mul:
      return multiply(dy);
    case ScatterKind::Min:
    case ScatterKind::Max:
      return shareAmongExtremes(dy);
    }
  }

private:
  void give(function_ref<Value()> input, function_ref<Formula()> updates) {
    b.add(op.getInput(), input);
    b.add(op.getUpdates(), [&] {
      return onlyWhere(perUpdate(toPosition(b.g, indices, extent).isInside),
                       updates());
    });
  }

  Formula perUpdate(Value perIndex) {
    return b(alongAxis(b.g, perIndex, axis, rankOf(op.getUpdates())));
  }
  Formula take(Value table) { return b(b.g.gather(table, indices, axis)); }
  Formula put(ScatterKind kind, Value table, Value updates) {
    return b(b.g.create<ScatterOp>(kind, table, indices, updates, axis));
  }

  Formula isLastOfItsIndex() {
    GraphBuilder &g = b.g;
    Dims shape = shapeOf(indices);
    Value numbers = g.reshape(g.iota(product(shape)), shape);
    Value winners = g.create<ScatterOp>(ScatterKind::Replace, g.iota(extent),
                                        indices, numbers, 0);
    return perUpdate(equals(b(g.gather(winners, indices, 0)), b(numbers)));
  }

  /// An update's factor is the product of the others, so zeros are counted.
  void multiply(Formula dy) {
    Formula x = b.saved(op.getInput()), u = b.saved(op.getUpdates());
    Value ones = b.g.splat(1, x);
    give([&] { return dy * put(ScatterKind::Mul, ones, u); },
         [&] {
           Formula isZero = equals(u, 0), own = isZero.to(DType::I32);
           Formula factor = isZero.select(u.number(1), u);
           Formula zeros =
               put(ScatterKind::Add, b.zerosLike(b(ones).to(DType::I32)), own);
           // With one other zero, that is still a factor, and has a derivative.
           Formula lone =
               put(ScatterKind::Add, b.zerosLike(x), onlyWhere(isZero, u));
           Formula others = take(zeros) - own;
           Formula rest = equals(others, 0).select(
               u.number(1),
               onlyWhere(equals(others, 1), take(lone) - onlyWhere(isZero, u)));
           return take(dy * put(ScatterKind::Mul, x, factor)) / factor * rest;
         });
  }

  void shareAmongExtremes(Formula dy) {
    Formula y = b.saved(op), kept = attains(b.saved(op.getInput()), y);
    Formula won = attains(b.saved(op.getUpdates()), take(y));
    Formula ties =
        put(ScatterKind::Add, kept.to(DType::I32), won.to(DType::I32));
    Formula wide = widened(dy);
    Formula share =
        (wide / ties.to(dtypeOf(Value(wide)))).storedAs(dtypeOf(op));
    give([&] { return onlyWhere(kept, share); },
         [&] { return onlyWhere(won, take(share)); });
  }

  ScatterOp op;
  Backward &b;
  int64_t axis;
  Value indices;
  Dim extent;
};

void scatter(ScatterOp op, Formula dy, Backward &b) {
  ScatterRule(op, b).apply(dy);
}

} // namespace

void addIndexingRules(RuleTable &table) {
  table.add(gather);
  table.add(scatter);
}

} // namespace graphc::graph

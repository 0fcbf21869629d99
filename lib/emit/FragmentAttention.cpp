// Attention on cooperative matrices whose layout is known.
//
// A lane holds a few columns of a few rows, and keeps a peak and its share of
// the total for each of those rows. The lanes of a row agree on its peak by
// shuffles. Sums and left operands have one layout, so a step's weights become
// the operand of the second product without leaving their registers.
#include "lib/emit/Fragments.h"
#include "lib/emit/MatrixAttention.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::kernel;

namespace graphc::emit {
namespace {

constexpr int64_t kElements = Fragments::kElements;

class FragmentAttention final : public MatrixAttentionBase {
public:
  using MatrixAttentionBase::MatrixAttentionBase;

  Registers start() override;
  Registers advance(const Dim &stage, const Dim &firstKey,
                    Registers state) override;
  void finish(Registers state) override;

private:
  /// The state of one row of fragments.
  struct Rows {
    MutableArrayRef<Value> sums, totals, peaks;
  };
  Rows rowsOf(Registers &state, int64_t i) const {
    auto own =
        MutableArrayRef(state).drop_front(i * (sumCount() + 2 * rowCount));
    return {own.take_front(sumCount()), own.slice(sumCount(), rowCount),
            own.slice(sumCount() + rowCount, rowCount)};
  }
  Reg reg(Value value) const { return {k.b, value}; }

  /// `value`, combined with that of each other lane of its row.
  Reg acrossRow(Reg value, function_ref<Reg(Reg, Reg)> combine);
  /// Applies `function(element, its row)` to a tile of sums.
  Value mapRows(Value tile, function_ref<Reg(Reg, size_t)> function);
  Registers hideUnseen(const Dim &firstKey, Registers scores);
  /// Updates `rows`, and gives the weights as left operands.
  Registers weighScores(ArrayRef<Value> scores, Rows rows);
  /// Takes in another part's totals, peaks and elements of sums, for each row
  /// of fragments.
  void merge(Registers &state, ArrayRef<Value> other);
  void storeRows(Registers state);

  Fragments fragments{k, lane};
  const FragmentLayout &role = fragments.layout.sums;
  /// Which of this lane's rows each of its elements lies in.
  SmallVector<size_t> rowOfElement;
  int64_t rowCount = 0;
};

Registers FragmentAttention::start() {
  Dims rows;
  for (int64_t element : llvm::seq(kElements)) {
    Dim row = fragments.rowOf(role, element);
    if (!llvm::is_contained(rows, row))
      rows.push_back(row);
    rowOfElement.push_back(llvm::find(rows, row) - rows.begin());
  }
  rowCount = std::ssize(rows);

  loadQueries();
  // The stages overwrite the queries.
  k.barrier();
  Registers own(sumCount(), TileZeroOp::create(k.b, type(Sums))), state;
  own.append(rowCount, number(0).value());
  own.append(rowCount, number(kLowest).value());
  while (std::ssize(state) < t.held() * std::ssize(own))
    state.append(own);
  return state;
}

scalar::Reg FragmentAttention::acrossRow(Reg value,
                                         function_ref<Reg(Reg, Reg)> combine) {
  for (auto [bit, offset] : llvm::enumerate(role.laneBits))
    if (offset != 0 && offset < fragments.layout.side)
      value = combine(value,
                      reg(ShuffleXorOp::create(k.b, value.value(), 1 << bit)));
  return value;
}

Value FragmentAttention::mapRows(Value tile,
                                 function_ref<Reg(Reg, size_t)> function) {
  Registers words;
  for (auto [element, row] : llvm::zip(elementsOf(k, tile), rowOfElement))
    words.push_back(toBits(function(reg(element), row)).value());
  return TileJoinOp::create(k.b, type(Sums), words);
}

/// Keys beyond the last, or beyond the diagonal, get a score of -infinity.
Registers FragmentAttention::hideUnseen(const Dim &firstKey, Registers scores) {
  auto hide = [&](const Dim &lastSeen, bool slanted) {
    Value crossed = k.andLess(nullptr, lastSeen, t.partKeys() - 1);
    scores = k.update(crossed, scores, [&](Registers values) {
      Dims shape{t.held(), scoreCount(), kElements};
      for (auto [number, value] : llvm::enumerate(values)) {
        Index place = delinearize(int64_t(number), shape);
        Dim row =
            place[0] * t.fragmentM() + fragments.rowOf(role, place[2].value());
        Dim key = place[1] * t.fragmentN() +
                  fragments.columnOf(role, place[2].value());
        value = k.select(
            k.andNonNegative(nullptr, lastSeen + (slanted ? row : 0) - key),
            value, this->number(-double(INFINITY)).value());
      }
      return values;
    });
  };
  hide(t.keyCount - 1 - firstKey, false);
  if (auto offset = op.getCausal())
    hide(firstQuery + rowOf(0) + offset->front() - firstKey, true);
  return scores;
}

Registers FragmentAttention::weighScores(ArrayRef<Value> scores, Rows rows) {
  auto higher = [&](Reg a, Reg b) { return greater(a, b); };
  auto rowAt = [&](size_t number) { return rowOfElement[number % kElements]; };
  Registers peaks(rows.peaks), factors;
  for (auto [number, score] : llvm::enumerate(scores))
    peaks[rowAt(number)] =
        higher(reg(peaks[rowAt(number)]), reg(score)).value();
  for (auto [peak, old, total] : llvm::zip(peaks, rows.peaks, rows.totals)) {
    peak = acrossRow(reg(peak), higher).value();
    factors.push_back(weigh(reg(old), reg(peak)).value());
    total = (reg(total) * reg(factors.back())).value();
    old = peak;
  }
  for (Value &sum : rows.sums)
    sum =
        mapRows(sum, [&](Reg x, size_t row) { return x * reg(factors[row]); });

  Registers weights, operands;
  for (auto [number, score] : llvm::enumerate(scores)) {
    Reg weight = weigh(reg(score), reg(peaks[rowAt(number)]));
    Value &total = rows.totals[rowAt(number)];
    total = (reg(total) + weight).value();
    weights.push_back(weight.value());
  }
  for (int64_t j : llvm::seq(scoreCount()))
    operands.push_back(TileJoinOp::create(
        k.b, type(Left),
        scalar::pack(k.b, DType::F16,
                     ArrayRef(weights).slice(j * kElements, kElements))));
  return operands;
}

Registers FragmentAttention::advance(const Dim &stage, const Dim &firstKey,
                                     Registers state) {
  Registers scores;
  for (Value tile : computeScores(stage))
    scores.append(elementsOf(k, tile));
  scores = hideUnseen(firstKey + keyOf(0), std::move(scores));

  int64_t perRow = scoreCount() * kElements;
  SmallVector<Registers> weights;
  for (int64_t i : llvm::seq(t.held()))
    weights.push_back(weighScores(ArrayRef(scores).slice(i * perRow, perRow),
                                  rowsOf(state, i)));
  for (int64_t slice : llvm::seq(scoreCount()))
    for (int64_t j : llvm::seq(sumCount())) {
      Value values = loadValues(stage, keyOf(slice), j);
      for (int64_t i : llvm::seq(t.held()))
        addProduct(rowsOf(state, i).sums[j], weights[i][slice], values);
    }
  return state;
}

/// A lane holds the same places in every part, so lanes merge one by one.
void FragmentAttention::finish(Registers state) {
  if (t.parts == 1)
    return storeRows(std::move(state));
  Value isFirst = k.andLess(nullptr, part, 1);
  auto chunkAt = [&](const Dim &other, size_t word) {
    return t.states().at(((other - 1) * t.units + unit) * t.unitSize() + lane,
                         int64_t(word / 4));
  };
  Registers own;
  for (int64_t i : llvm::seq(t.held())) {
    Rows rows = rowsOf(state, i);
    llvm::append_range(own, llvm::concat<Value>(rows.totals, rows.peaks));
    for (Value sum : rows.sums)
      own.append(elementsOf(k, sum));
  }
  own.resize(llvm::alignTo(own.size(), 4), own.front());
  k.when(k.andNonNegative(nullptr, part - 1), [&] {
    for (size_t word = 0; word < own.size(); word += 4)
      k.store(shared, chunkAt(part, word),
              scalar::pack(k.b, DType::F32, ArrayRef(own).slice(word, 4)));
  });
  k.barrier();
  k.when(isFirst, [&] {
    for (int64_t other : llvm::seq<int64_t>(1, t.parts)) {
      Registers theirs;
      for (size_t word = 0; word < own.size(); word += 4)
        theirs.append(scalar::unpack(k.b, DType::F32,
                                     k.load(shared, chunkAt(other, word), 4)));
      merge(state, theirs);
    }
    storeRows(state);
  });
}

void FragmentAttention::merge(Registers &state, ArrayRef<Value> other) {
  for (int64_t i : llvm::seq(t.held())) {
    Rows rows = rowsOf(state, i);
    SmallVector<Reg> ours, theirs;
    auto mix = [&](Reg x, size_t row) {
      return x * ours[row] + reg(other.consume_front()) * theirs[row];
    };
    for (auto [peak, rival] :
         llvm::zip(rows.peaks, other.drop_front(rowCount))) {
      Reg higher = greater(reg(peak), reg(rival));
      ours.push_back(weigh(reg(peak), higher));
      theirs.push_back(weigh(reg(rival), higher));
      peak = higher.value();
    }
    for (auto [row, total] : llvm::enumerate(rows.totals))
      total = mix(reg(total), row).value();
    other = other.drop_front(rowCount);
    for (Value &sum : rows.sums)
      sum = mapRows(sum, mix);
  }
}

void FragmentAttention::storeRows(Registers state) {
  Reg undefined = undefinedResult();
  for (int64_t i : llvm::seq(t.held())) {
    Rows rows = rowsOf(state, i);
    for (Value &total : rows.totals)
      total = acrossRow(reg(total), [](Reg a, Reg b) { return a + b; }).value();
    for (int64_t j : llvm::seq(sumCount()))
      storeResult(mapRows(rows.sums[j],
                          [&](Reg x, size_t row) {
                            return divide(x, reg(rows.totals[row]), undefined);
                          }),
                  i, j);
  }
}

} // namespace

std::unique_ptr<AttentionUnit>
createFragmentAttention(KernelBuilder &k, graph::AttentionOp op,
                        const AttentionTiling &tiling, Value shared,
                        const Dim &thread, const Dim &firstQuery) {
  return std::make_unique<FragmentAttention>(k, op, tiling, shared, thread,
                                             firstQuery);
}

} // namespace graphc::emit

// Attention with plain multiply-adds.
//
// A team of threads shares up to four queries. Each thread scores four of a
// step's keys, the team agrees on the peaks and exchanges its weights, and then
// each thread sums its own columns of the values.
#include "lib/emit/AttentionUnit.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;

namespace graphc::emit {
namespace {

/// Multiply-adds in the body of a loop.
constexpr int64_t kUnrolledWork = 256;

class ThreadAttention final : public AttentionUnit {
public:
  using AttentionUnit::AttentionUnit;

  /// Neighbouring threads then read neighbouring rows, from different banks.
  Dim keyInRow(const Dim &row) const override {
    return mod(row, t.unitSize()) * 4 + floorDiv(row, t.unitSize());
  }
  Registers start() override;
  Registers advance(const Dim &stage, const Dim &firstKey,
                    Registers state) override;
  void finish(Registers state) override;

private:
  /// The state has, for each query, the weighted sums, the total and the peak.
  int64_t sumCount() const { return t.width() / t.unitSize(); }
  MutableArrayRef<Value> stateOf(Registers &state, int64_t i) const {
    return MutableArrayRef(state).slice(i * (sumCount() + 2), sumCount() + 2);
  }
  Dim rowOf(int64_t i) const { return unit + i * t.units; }
  Reg reg(Value value) const { return {k.b, value}; }

  Registers load(const Dim &chunk) {
    return scalar::unpack(k.b, DType::F32, k.load(shared, chunk, 4));
  }
  void store(const Dim &chunk, ValueRange values) {
    k.store(shared, chunk, scalar::pack(k.b, DType::F32, values));
  }
  SmallVector<Registers> loadRows(const Panel &panel, const Dim &chunk) {
    return llvm::map_to_vector(llvm::seq(t.held()), [&](int64_t i) {
      return load(panel.at(rowOf(i), chunk));
    });
  }

  Registers multiplyKeys(const Dim &stage);
  Registers computeScores(const Dim &stage, const Dim &firstKey);
  void raisePeaks(ArrayRef<Value> scores, Registers &state);
  Registers addValues(const Dim &stage, Registers state);
};

Registers ThreadAttention::start() {
  Registers state;
  for (int64_t i = 0; i < t.held(); ++i) {
    state.append(sumCount() + 1, number(0).value());
    state.push_back(number(kLowest).value());
  }
  return state;
}

/// Four products for each query.
Registers ThreadAttention::multiplyKeys(const Dim &stage) {
  return k.loopNest(
      Dim(t.depth() / 4), kUnrolledWork / (16 * t.held()),
      Registers(t.held() * 4, number(0).value()),
      [&](Index chunk, Registers sums) {
        SmallVector<Registers> queries = loadRows(t.queries(), chunk[0]);
        for (int64_t j : llvm::seq(4)) {
          Registers key =
              load(stage + t.keys().at(lane + j * t.unitSize(), chunk[0]));
          for (auto [i, query] : llvm::enumerate(queries))
            for (auto [a, b] : llvm::zip(query, key))
              sums[i * 4 + j] = k.fma(a, b, sums[i * 4 + j]);
        }
        return sums;
      });
}

Registers ThreadAttention::computeScores(const Dim &stage,
                                         const Dim &firstKey) {
  Registers scores = multiplyKeys(stage);
  for (int64_t i : llvm::seq(t.held())) {
    Registers mask;
    if (t.hasMask)
      mask = load(stage + t.mask().at(t.maskPerQuery ? rowOf(i) : 0, lane));
    for (int64_t j : llvm::seq(4)) {
      Value &x = scores[i * 4 + j];
      Dim key = firstKey + lane * 4 + j;
      Value seen = k.andLess(nullptr, key, t.keyCount);
      if (auto offset = op.getCausal())
        seen = k.andNonNegative(seen,
                                firstQuery + rowOf(i) + offset->front() - key);
      x = (t.hasMask ? score(reg(x), reg(mask[j])) : score(reg(x))).value();
      x = k.select(seen, x, number(-double(INFINITY)).value());
    }
  }
  return scores;
}

void ThreadAttention::raisePeaks(ArrayRef<Value> scores, Registers &state) {
  Registers highest(4, number(kLowest).value());
  for (auto [number, x] : llvm::enumerate(scores))
    highest[number / 4] = greater(reg(highest[number / 4]), reg(x)).value();
  store(t.scratch().at(unit, lane), highest);
  k.barrier();
  for (int64_t other : llvm::seq(t.unitSize()))
    for (auto [peak, x] : llvm::zip(highest, load(t.scratch().at(unit, other))))
      peak = greater(reg(peak), reg(x)).value();

  for (int64_t i : llvm::seq(t.held())) {
    MutableArrayRef<Value> row = stateOf(state, i);
    Reg peak = greater(reg(row.back()), reg(highest[i]));
    Reg factor = weigh(reg(row.back()), peak);
    for (Value &sum : row.drop_back())
      sum = (reg(sum) * factor).value();
    row.back() = peak.value();
  }
}

Registers ThreadAttention::addValues(const Dim &stage, Registers state) {
  int64_t unroll =
      std::max<int64_t>(kUnrolledWork / (4 * t.held() * sumCount()), 1);
  return k.loopNest(
      Dim(t.tileK / 4), unroll, std::move(state),
      [&](Index chunk, Registers state) {
        SmallVector<Registers> weights = loadRows(t.weights(), chunk[0]);
        for (int64_t j : llvm::seq(4)) {
          Registers values;
          for (int64_t part : llvm::seq(sumCount() / 4))
            values.append(
                load(stage + t.values().at(chunk[0] * 4 + j,
                                           lane + part * t.unitSize())));
          // This one adds to the total.
          values.push_back(number(1).value());
          for (int64_t i : llvm::seq(t.held()))
            for (auto [value, sum] : llvm::zip(values, stateOf(state, i)))
              sum = k.fma(weights[i][j], value, sum);
        }
        return state;
      });
}

Registers ThreadAttention::advance(const Dim &stage, const Dim &firstKey,
                                   Registers state) {
  Registers scores = computeScores(stage, firstKey);
  raisePeaks(scores, state);
  for (int64_t i : llvm::seq(t.held())) {
    Registers weights;
    for (Value x : ArrayRef(scores).slice(i * 4, 4))
      weights.push_back(weigh(reg(x), reg(stateOf(state, i).back())).value());
    store(t.weights().at(rowOf(i), lane), weights);
  }
  k.barrier();
  return addValues(stage, std::move(state));
}

void ThreadAttention::finish(Registers state) {
  Reg undefined = undefinedResult();
  for (int64_t i : llvm::seq(t.held())) {
    MutableArrayRef<Value> row = stateOf(state, i);
    for (Value &sum : row.take_front(sumCount()))
      sum = divide(reg(sum), reg(row[sumCount()]), undefined).value();
    for (int64_t part : llvm::seq(sumCount() / 4))
      store(t.results().at(rowOf(i), lane + part * t.unitSize()),
            row.slice(part * 4, 4));
  }
}

} // namespace

std::unique_ptr<AttentionUnit>
createThreadAttention(KernelBuilder &k, graph::AttentionOp op,
                      const AttentionTiling &tiling, Value shared,
                      const Dim &thread, const Dim &firstQuery) {
  return std::make_unique<ThreadAttention>(k, op, tiling, shared, thread,
                                           firstQuery);
}

} // namespace graphc::emit

// Attention on cooperative matrices whose layout is unknown.
//
// The order of a tile's elements is opaque, but it is the same in all tiles of
// sums. Each query's peak and total are therefore kept as tiles too, repeated
// along the row, and the softmax is elementwise work on registers.
//
// Only finding a row's greatest score needs shared memory. The peak need not be
// that score, though: any number will do that keeps the weights within f16. It
// is raised only when a score passes it by a margin, which after the first step
// is rare.
#include "lib/emit/MatrixAttention.h"

#include "lib/scalar/ScalarOps.h"

#include <numeric>

using namespace mlir;
using namespace graphc::kernel;

namespace graphc::emit {
namespace {

/// Weights reach at most e^8, and f16 ends beyond e^11.
constexpr float kMargin = 8;

class MatrixAttention final : public MatrixAttentionBase {
public:
  using MatrixAttentionBase::MatrixAttentionBase;

  Registers start() override;
  Registers advance(const Dim &stage, const Dim &firstKey,
                    Registers state) override;
  void finish(Registers state) override;

private:
  using Regs = scalar::Regs;

  /// The state has, for each row of fragments, the weighted sums, the total and
  /// the peak.
  MutableArrayRef<Value> stateOf(Registers &state, int64_t i) const {
    return MutableArrayRef(state).slice(i * (sumCount() + 2), sumCount() + 2);
  }
  void syncSubgroup() { BarrierOp::create(k.b, /*subgroup=*/true); }

  Registers hideUnseen(const Dim &firstKey, Registers scores);
  void spreadGreatest(Value needed);
  Registers raisePeaks(Value needed, ArrayRef<Value> highest, Registers state);
  void addValues(const Dim &stage, Registers &state);
};

Registers MatrixAttention::start() {
  loadQueries();
  Registers state;
  while (std::ssize(state) < t.held() * (sumCount() + 2)) {
    state.append(sumCount() + 1, TileZeroOp::create(k.b, type(Sums)));
    state.push_back(splat(Sums, kLowest));
  }
  k.when(k.andLess(nullptr, unit * t.unitSize() + lane, 1), [&] {
    for (int64_t chunk : llvm::seq(t.scratch().chunksPerRow)) {
      Registers counted;
      for (int64_t i : llvm::seq(4))
        counted.push_back(number(double(chunk * 4 + i)).value());
      k.store(shared, t.scratch().at(0, chunk),
              scalar::pack(k.b, DType::F32, counted));
    }
  });
  // The stages overwrite the queries.
  k.barrier();
  return state;
}

/// Keys beyond the last, or beyond the diagonal, get a score of -infinity.
Registers MatrixAttention::hideUnseen(const Dim &firstKey, Registers scores) {
  auto hide = [&](const Dim &lastSeen, bool slanted) {
    Value crossed = k.andLess(nullptr, lastSeen, t.tileK - 1);
    scores = k.update(crossed, scores, [&](Registers tiles) {
      // With a pitch of 0, every row or every column is the same.
      Value place = load(Sums, t.scratch().start, 0);
      if (slanted)
        place = map({place, load(Sums, t.scratch().start, 0, true)},
                    [](Regs x) { return x[0] - x[1]; });
      for (auto [number, tile] : llvm::enumerate(tiles)) {
        int64_t i = int64_t(number) / scoreCount(),
                j = int64_t(number) % scoreCount();
        Dim last = lastSeen + slanted * i * t.fragmentM() - j * t.fragmentN();
        Reg bound =
            toFloat(Reg(k.b, k.materialize(last)), 32, /*isSigned=*/true);
        tile = map({tile, place}, [&](Regs x) {
          return select(x[1] <= bound, x[0], -double(INFINITY));
        });
      }
      return tiles;
    });
  };
  hide(t.keyCount - 1 - firstKey, false);
  if (auto offset = op.getCausal())
    hide(firstQuery + rowOf(0) + offset->front() - firstKey, true);
  return scores;
}

/// Fills each row of the tiles in `weights()` with its greatest element.
void MatrixAttention::spreadGreatest(Value needed) {
  Panel panel = t.weights();
  int64_t rows = t.held() * t.fragmentM();
  for (int64_t first = 0; first < rows; first += t.unitSize())
    k.when(k.andLess(needed, lane + first, rows), [&] {
      Dim row = rowOf(0) + lane + first;
      Reg peak = number(kLowest);
      for (int64_t chunk : llvm::seq(t.fragmentN() / 4))
        for (Value x : scalar::unpack(k.b, DType::F32,
                                      k.load(shared, panel.at(row, chunk), 4)))
          peak = greater(peak, {k.b, x});
      for (int64_t chunk : llvm::seq(t.fragmentN() / 4))
        k.store(shared, panel.at(row, chunk),
                Registers(4, toBits(peak).value()));
    });
}

/// A row of `highest` contains that row's greatest score of the step.
Registers MatrixAttention::raisePeaks(Value needed, ArrayRef<Value> highest,
                                      Registers state) {
  // lavapipe 26.2 takes a subgroup's barrier for the workgroup's, so none may
  // stand in a branch.
  Panel panel = t.weights();
  k.when(needed, [&] {
    for (auto [i, tile] : llvm::enumerate(highest))
      store(tile, panel.at(rowOf(int64_t(i)), 0), panel.pitch(), false);
  });
  syncSubgroup();
  spreadGreatest(needed);
  syncSubgroup();
  state = k.update(needed, state, [&](Registers state) {
    for (int64_t i : llvm::seq(t.held())) {
      MutableArrayRef<Value> row = stateOf(state, i);
      Value peak =
          map({row.back(), load(Sums, panel.at(rowOf(i), 0), panel.pitch())},
              [&](Regs x) { return greater(x[0], x[1]); });
      Value factor =
          map({row.back(), peak}, [&](Regs x) { return weigh(x[0], x[1]); });
      for (Value &sum : row.drop_back())
        sum = map({sum, factor}, [](Regs x) { return x[0] * x[1]; });
      row.back() = peak;
    }
    return state;
  });
  syncSubgroup();
  return state;
}

void MatrixAttention::addValues(const Dim &stage, Registers &state) {
  // Multiplying by ones sums each row, of the weights as they were rounded.
  Value ones = splat(Right, 1);
  for (int64_t key = 0; key < t.tileK; key += t.fragmentK()) {
    Registers weights;
    for (int64_t i : llvm::seq(t.held()))
      weights.push_back(
          load(Left, t.weights().at(rowOf(i), key / 8), t.weights().pitch()));
    for (int64_t j : llvm::seq(sumCount() + 1)) {
      Value values = j == sumCount() ? ones : loadValues(stage, key, j);
      for (int64_t i : llvm::seq(t.held()))
        addProduct(stateOf(state, i)[j], weights[i], values);
    }
  }
}

Registers MatrixAttention::advance(const Dim &stage, const Dim &firstKey,
                                   Registers state) {
  Registers scores = hideUnseen(firstKey, computeScores(stage));
  auto scoresOf = [&](int64_t i) {
    return ArrayRef(scores).slice(i * scoreCount(), scoreCount());
  };
  auto greatest = [&](Regs x) {
    return std::accumulate(x.begin() + 1, x.end(), x[0],
                           [&](Reg a, Reg b) { return greater(a, b); });
  };
  Registers highest, excess;
  for (int64_t i : llvm::seq(t.held())) {
    highest.push_back(map(scoresOf(i), greatest));
    excess.push_back(map({highest.back(), stateOf(state, i).back()},
                         [](Regs x) { return x[0] - x[1]; }));
  }
  Value passed = TileAnyOp::create(k.b, k.b.getI1Type(), map(excess, greatest),
                                   APFloat(kMargin));
  state = raisePeaks(passed, highest, std::move(state));

  for (int64_t i : llvm::seq(t.held()))
    for (auto [j, tile] : llvm::enumerate(scoresOf(i)))
      store(map({tile, stateOf(state, i).back()},
                [&](Regs x) { return weigh(x[0], x[1]); }),
            t.weights().at(rowOf(i), int64_t(j) * t.fragmentN() / 8),
            t.weights().pitch(), true);
  syncSubgroup();
  addValues(stage, state);
  return state;
}

void MatrixAttention::finish(Registers state) {
  Reg undefined = undefinedResult();
  for (int64_t i : llvm::seq(t.held())) {
    MutableArrayRef<Value> row = stateOf(state, i);
    for (int64_t j : llvm::seq(sumCount()))
      storeResult(map({row[j], row[sumCount()]},
                      [&](Regs x) { return divide(x[0], x[1], undefined); }),
                  i, j);
  }
}

} // namespace

void MatrixAttentionBase::loadQueries() {
  for (int64_t i : llvm::seq(t.held())) {
    queries.emplace_back();
    for (int64_t depth = 0; depth < t.depth(); depth += t.fragmentK())
      queries.back().push_back(
          load(Left, t.queries().at(rowOf(i), depth / 8), t.queries().pitch()));
  }
}

Registers MatrixAttentionBase::computeScores(const Dim &stage) {
  Registers scores(t.held() * scoreCount(),
                   TileZeroOp::create(k.b, type(Sums)));
  for (int64_t slice : llvm::seq(t.depth() / t.fragmentK()))
    for (int64_t j : llvm::seq(scoreCount())) {
      Value keys =
          load(Right, stage + t.keys().at(keyOf(j), slice * t.fragmentK() / 8),
               t.keys().pitch(), /*byColumns=*/true);
      for (int64_t i : llvm::seq(t.held()))
        addProduct(scores[i * scoreCount() + j], queries[i][slice], keys);
    }

  for (auto [number, tile] : llvm::enumerate(scores)) {
    if (!t.hasMask) {
      tile = map(tile, [&](scalar::Regs x) { return score(x[0]); });
      continue;
    }
    int64_t i = int64_t(number) / scoreCount(),
            j = int64_t(number) % scoreCount();
    Dim chunk =
        t.mask().at(t.maskPerQuery ? rowOf(i) : 0, floorDiv(keyOf(j), 4));
    Value mask =
        load(Sums, stage + chunk, t.maskPerQuery ? t.mask().pitch() : 0);
    tile = map({tile, mask}, [&](scalar::Regs x) { return score(x[0], x[1]); });
  }
  return scores;
}

std::unique_ptr<AttentionUnit>
createMatrixAttention(KernelBuilder &k, graph::AttentionOp op,
                      const AttentionTiling &tiling, Value shared,
                      const Dim &thread, const Dim &firstQuery) {
  if (tiling.fragments)
    return createFragmentAttention(k, op, tiling, shared, thread, firstQuery);
  return std::make_unique<MatrixAttention>(k, op, tiling, shared, thread,
                                           firstQuery);
}

} // namespace graphc::emit

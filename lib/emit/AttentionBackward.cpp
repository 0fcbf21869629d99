// Each of the four kernels owns a tile of its result's rows, walks the rows of
// the other side, and computes a step's scores again:
//
//   statistics   owns queries   keeps a peak and a total of exp(score - peak)
//   value        owns keys      adds weights * cotangents
//   query        owns queries   adds slopes * keys
//   key          owns keys      adds slopes * queries
//
// No two workgroups write the same element, so there are no atomics and every
// run gives the same bits. Steps that a causal mask hides are skipped.
#include "lib/emit/AttentionBackward.h"

#include "lib/emit/BackwardUnit.h"
#include "lib/emit/Epilogue.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

using scalar::Reg, scalar::Regs;
using Shares = PanelMover::Shares;
using enum BackwardTiling::Number;

class BackwardKernel {
public:
  BackwardKernel(Evaluator &evaluator, const BackwardTiling &tiling)
      : k(evaluator.k), t(tiling), mover{.evaluator = evaluator} {}

  void emit();

private:
  /// A fragment of scores, and of the numbers that decide where they count.
  struct Scores {
    Value values, positions, lastSeen, mask;
  };

  Shares fetchNumbers(bool ofQueries, const Dim &first);
  Shares fetchSide(bool isOwn, const Dim &first);
  Registers walk(Registers state, function_ref<Registers(Registers)> advance);
  Value queryNumber(BackwardTiling::Number row, int64_t i, int64_t j);
  Scores score(Value product, int64_t i, int64_t j);
  Registers advanceStatistics(Registers state);
  void finishStatistics(Registers state);
  Registers advanceGradient(Registers sums);
  void finishGradient(Registers sums);

  Reg number(double value) const {
    return Reg(value).materialize(k.b, k.b.getF32Type());
  }
  /// Either, if one is NaN, which then spoils the total.
  static Reg greater(Reg a, Reg b) { return select(a > b, a, b); }
  /// Fused with a product, the difference of equal scores would not be zero.
  Reg below(Reg score, Reg peak) const {
    return scalar::precisely(k.b, [&] { return score - peak; });
  }

  KernelBuilder &k;
  const BackwardTiling &t;
  PanelMover mover;
  std::unique_ptr<BackwardUnit> unit;
  Dim firstOwn;
};

void BackwardKernel::emit() {
  Dims grid = t.batchShape;
  grid.push_back(ceilDiv(t.own().count, t.tileOwn));
  k.launch(product(grid), t.threads(), t.matrices, [&](Dim workgroup, Dim id) {
    Index place = delinearize(workgroup, grid);
    // The longest walks start first.
    if (t.causal && t.ownsQueries())
      place.back() = grid.back() - 1 - place.back();
    for (auto [position, extent] : llvm::zip(place, grid))
      mover.batch.push_back(k.bind(position, extent));
    firstOwn = mover.batch.pop_back_val() * t.tileOwn;
    mover.threads = t.threads();
    mover.thread = k.bind(id, t.threads());
    mover.shared = k.shared(t.sharedChunks() * 16);
    unit = BackwardUnit::create(k, t, mover.shared, id);

    if (t.of)
      return finishGradient(walk(unit->zeroSums(), [&](Registers sums) {
        return advanceGradient(std::move(sums));
      }));
    Registers start(t.held(),
                    unit->splat(std::numeric_limits<float>::lowest()));
    start.append(t.held(), unit->splat(0));
    finishStatistics(walk(start, [&](Registers state) {
      return advanceStatistics(std::move(state));
    }));
  });
}

/// A query beyond the last sees nothing.
Shares BackwardKernel::fetchNumbers(bool ofQueries, const Dim &first) {
  Panel panel = ofQueries ? t.queryNumbers() : t.keyPositions();
  auto asFloat = [&](const Dim &value) {
    return toFloat(Reg(k.b, k.materialize(value)), 32, /*isSigned=*/true)
        .value();
  };
  Shares shares;
  for (int64_t done = 0; done < t.tileOf(ofQueries); done += t.threads()) {
    Dim slot = mover.thread + done, row = first + slot;
    Value duty = k.andLess(nullptr, slot, t.tileOf(ofQueries));
    Registers numbers;
    if (ofQueries) {
      Value inside = k.andLess(duty, row, t.queries.count);
      Dim last = t.keys.count - 1;
      numbers.push_back(k.select(
          inside, asFloat(t.causal ? min(row + *t.causal, last) : last),
          number(-1).value()));
      auto read = [&](Value tensor, int64_t columns) {
        Lanes lanes(columns, {mover.batch, inside});
        for (int64_t column : llvm::seq(columns))
          lanes[column].index.append({row, column});
        numbers.append(mover.evaluator.evaluateOrZero(tensor, lanes));
      };
      if (t.of)
        read(t.statistics, 2);
      if (t.needsSlopes())
        read(t.delta, 1);
    } else {
      numbers.push_back(asFloat(row));
    }
    for (auto [line, value] : llvm::enumerate(numbers))
      shares.push_back({panel.at(Dim(line), 0) * 4 + slot,
                        duty,
                        {},
                        scalar::pack(k.b, DType::F32, value)});
  }
  return shares;
}

Shares BackwardKernel::fetchSide(bool isOwn, const Dim &first) {
  const BackwardTiling::Side &side = isOwn ? t.own() : t.other();
  auto rowOf = [&](const Dim &row) { return first + row; };
  Shares shares = fetchNumbers(isOwn == t.ownsQueries(), first);
  shares.append(mover.fetch(isOwn ? t.ownScored() : t.otherScored(),
                            t.stagedType(), {side.scored, rowOf}));
  if (side.valued)
    shares.append(mover.fetch(isOwn ? t.ownValued() : t.otherValued(),
                              t.stagedType(), {side.valued, rowOf}));
  if (t.mask && !isOwn) {
    Dim firstQuery = t.ownsQueries() ? firstOwn : first;
    shares.append(mover.fetch(
        t.maskTile(), DType::F32,
        {t.mask,
         [&](const Dim &row) { return t.maskPerQuery ? firstQuery + row : 0; },
         t.ownsQueries() ? first : firstOwn}));
  }
  return shares;
}

/// The next step is fetched while this one is computed.
Registers BackwardKernel::walk(Registers state,
                               function_ref<Registers(Registers)> advance) {
  Dim all = max(ceilDiv(t.other().count, t.tileStep), 1), first = 0, end = all;
  if (t.causal && t.ownsQueries())
    end =
        min(ceilDiv(max(firstOwn + t.tileOwn + *t.causal, 1), t.tileStep), all);
  else if (t.causal)
    first = k.bind(
        min(floorDiv(max(firstOwn - *t.causal, 0), t.tileStep), all - 1), all);
  Dim steps = t.causal ? k.bind(end - first, all + 1) : all;

  Shares start = fetchSide(/*isOwn=*/true, firstOwn);
  start.append(fetchSide(/*isOwn=*/false, first * t.tileStep));
  mover.stage(start);
  unit->hold(t.ownScored());
  if (t.needsSlopes())
    unit->hold(t.ownValued());
  return k.loop(steps, std::move(state), [&](Dim step, Registers state) {
    Shares next;
    // The last step fetches itself again, which costs less than a branch.
    k.overlap(
        [&] {
          if (all != 1)
            next =
                fetchSide(false, k.bind(first + min(step + 1, steps - 1), all) *
                                     t.tileStep);
        },
        [&] { state = advance(std::move(state)); });
    k.barrier();
    mover.stage(next);
    return state;
  });
}

Value BackwardKernel::queryNumber(BackwardTiling::Number row, int64_t i,
                                  int64_t j) {
  return unit->load({t.queryNumbers().at(row, 0), 0, !t.ownsQueries()}, i, j);
}

BackwardKernel::Scores BackwardKernel::score(Value product, int64_t i,
                                             int64_t j) {
  Scores s{product,
           unit->load({t.keyPositions().start, 0, t.ownsQueries()}, i, j),
           queryNumber(LastSeen, i, j), nullptr};
  if (!t.mask) {
    s.values = unit->map(product, [&](Regs x) {
      return scalar::precisely(k.b, [&] { return x[0] * t.scale; });
    });
    return s;
  }
  Panel panel = t.maskTile();
  s.mask = unit->load(
      {panel.start, t.maskPerQuery ? panel.pitch() : 0, t.ownsQueries()}, i, j);
  s.values = unit->map({product, s.mask}, [&](Regs x) {
    return select(x[1] <= AttentionOp::kHidden, x[1],
                  fma(x[0], number(t.scale), x[1]));
  });
  return s;
}

/// The state is the peaks of each row of fragments, and then their totals. Each
/// column keeps its own, so that no step needs to look across a fragment.
Registers BackwardKernel::advanceStatistics(Registers state) {
  Registers products = unit->multiplyRows(t.ownScored(), t.otherScored());
  for (int64_t i : llvm::seq(t.held())) {
    Value &peak = state[i], &total = state[t.held() + i], raised = peak;
    Registers scores;
    for (int64_t j : llvm::seq(t.across())) {
      Scores s = score(products[i * t.across() + j], i, j);
      scores.push_back(
          unit->map({s.values, s.positions, s.lastSeen}, [](Regs x) {
            return select(x[1] <= x[2], x[0], -double(INFINITY));
          }));
      raised = unit->map({scores.back(), raised},
                         [](Regs x) { return greater(x[0], x[1]); });
    }
    Registers operands{raised, peak, total};
    operands.append(scores);
    total = unit->map(operands, [&](Regs x) {
      Reg sum = x[2] * deviceExp(below(x[1], x[0]));
      for (Reg each : llvm::drop_begin(x, 3))
        sum = sum + deviceExp(below(each, x[0]));
      return sum;
    });
    peak = raised;
  }
  return state;
}

void BackwardKernel::finishStatistics(Registers state) {
  Panel panel = t.results();
  int64_t half = panel.chunksPerRow / 2;
  for (int64_t i : llvm::seq(t.held())) {
    unit->spill(state[i], i, 0);
    unit->spill(state[t.held() + i], i, half);
  }
  k.barrier();

  Held results;
  for (int64_t done = 0; done < t.tileOwn; done += t.threads()) {
    Dim slot = mover.thread + done;
    Value duty = k.andLess(nullptr, slot, t.tileOwn);
    Regs row;
    for (int64_t chunk : llvm::seq(panel.chunksPerRow))
      for (Value x :
           scalar::unpack(k.b, DType::F32,
                          k.load(mover.shared, panel.at(slot, chunk), 4, duty)))
        row.emplace_back(k.b, x);
    Reg peak = row[0], total = number(0);
    for (int64_t j : llvm::seq<int64_t>(1, t.fragmentN()))
      peak = greater(row[j], peak);
    for (int64_t j : llvm::seq(t.fragmentN()))
      total = total + row[half * 4 + j] * deviceExp(below(row[j], peak));
    Reg logarithm(
        k.b, scalar::emitUnary(k.b, UnaryKind::Log, DType::F32, total.value()));
    results.values.append(
        {peak.value(),
         select(total == 0, double(INFINITY), logarithm).value()});
    Value inside = k.andLess(duty, firstOwn + slot, t.queries.count);
    for (int64_t column : {0, 1}) {
      results.lanes.push_back({mover.batch, inside});
      results.lanes.back().index.append({firstOwn + slot, column});
    }
  }
  Epilogue epilogue(mover.evaluator);
  epilogue.hold(t.result, std::move(results));
  epilogue.storeResults();
}

Registers BackwardKernel::advanceGradient(Registers sums) {
  Registers weights = unit->multiplyRows(t.ownScored(), t.otherScored()),
            slopes;
  if (t.needsSlopes())
    slopes = unit->multiplyRows(t.ownValued(), t.otherValued());
  for (int64_t n : llvm::seq(std::ssize(weights))) {
    int64_t i = n / t.across(), j = n % t.across();
    Scores s = score(weights[n], i, j);
    Registers operands{s.values, queryNumber(Peak, i, j),
                       queryNumber(LogTotal, i, j), s.positions, s.lastSeen};
    if (t.needsSlopes())
      operands.append({slopes[n], queryNumber(Delta, i, j)});
    if (t.needsSlopes() && s.mask)
      operands.push_back(s.mask);
    weights[n] = unit->map(operands, [&](Regs x) {
      Reg weight = deviceExp(below(below(x[0], x[1]), x[2]));
      if (t.needsSlopes())
        weight = weight * (x[5] - x[6]);
      if (t.needsSlopes() && s.mask)
        weight = select(x[7] <= AttentionOp::kHidden, 0, weight);
      return select(x[3] <= x[4], weight, 0);
    });
  }
  return unit->addWeighted(std::move(weights), std::move(sums));
}

void BackwardKernel::finishGradient(Registers sums) {
  if (t.needsSlopes())
    for (Value &sum : sums)
      sum = unit->map(sum, [&](Regs x) { return x[0] * t.scale; });
  unit->spillSums(std::move(sums));
  k.barrier();
  mover.storeResults(
      t.results(), t.stagedType(),
      {t.result, [&](const Dim &row) { return firstOwn + row; }});
}

class AttentionBackwardEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "attention_backward"; }

  bool supports(Operation *anchor) const override {
    return isAttentionBackward(anchor) &&
           canFuseAttentionBackward(anchor, getTarget(anchor));
  }

  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    constexpr size_t kMostCandidates = 8;
    std::vector<BackwardTiling> tilings =
        rankTilings(BackwardTiling(anchorOf(fusion), target), target);
    std::vector<Config> configs;
    for (const auto &tiling : ArrayRef(tilings).take_front(kMostCandidates))
      configs.push_back(tiling.toConfig());
    return configs;
  }

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    BackwardTiling tiling(anchorOf(evaluator.fusion), evaluator.k.target);
    tiling.apply(config);
    if (!tiling.fits(evaluator.k.target))
      return emitError(evaluator.fusion.getLoc())
             << "the attention_backward config does not divide evenly, or "
                "exceeds this target";
    BackwardKernel(evaluator, tiling).emit();
    return success();
  }
};

} // namespace

const Emitter &attentionBackwardEmitter() {
  static const AttentionBackwardEmitter emitter;
  return emitter;
}

} // namespace graphc::emit

// Attention with an online softmax.
//
// A workgroup owns a tile of queries and walks the keys. For each query it
// keeps a peak, the total of the weights exp(score - peak), and the sum of the
// values times their weights. When the peak rises, total and sum shrink to
// match. The result is sum / total, and no score outlives its step.
//
// The next step's keys and values are fetched while this one is computed.
// Operands come from the Evaluator and results leave through the Epilogue, so
// splitting, sharing and merging heads costs no kernel.
#include "lib/emit/AttentionUnit.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

class AttentionKernel {
public:
  AttentionKernel(Evaluator &evaluator, AttentionOp op,
                  const AttentionTiling &tiling)
      : k(evaluator.k), op(op), t(tiling), mover{.evaluator = evaluator} {}

  void emit();

private:
  using Shares = PanelMover::Shares;

  Shares fetchStep(const Dim &step);

  Dim stageOf(const Dim &step) { return mod(step, t.stages) * t.stageChunks(); }
  Registers walkKeys();

  KernelBuilder &k;
  AttentionOp op;
  const AttentionTiling &t;
  PanelMover mover;
  std::unique_ptr<AttentionUnit> unit;
  Dim firstQuery;
};

void AttentionKernel::emit() {
  // Workgroups that read the same keys run together.
  Dims grid = t.batchShape;
  grid.push_back(ceilDiv(t.queryCount, t.tileQ));
  k.launch(product(grid), t.threads(), t.matrices, [&](Dim workgroup, Dim id) {
    Index batch = delinearize(workgroup, grid);
    // Later queries see more keys, so they start first.
    if (op.getCausal())
      batch.back() = grid.back() - 1 - batch.back();
    for (auto [position, extent] : llvm::zip(batch, grid))
      position = k.bind(position, extent);
    firstQuery = batch.pop_back_val() * t.tileQ;
    mover.batch = batch;
    mover.threads = t.threads();
    mover.thread = k.bind(id, t.threads());
    mover.shared = k.shared(t.sharedChunks() * 16);
    unit = (t.matrices ? createMatrixAttention : createThreadAttention)(
        k, op, t, mover.shared, id, firstQuery);

    unit->finish(walkKeys());
    k.barrier();
    mover.storeResults(
        t.results(), t.stagedType(),
        {op.getResult(), [&](const Dim &row) { return firstQuery + row; }});
  });
}

AttentionKernel::Shares AttentionKernel::fetchStep(const Dim &step) {
  Dim firstKey = step * t.tileK;
  Shares shares = mover.fetch(t.keys(), t.stagedType(),
                              {op.getKey(), [&](const Dim &row) {
                                 return firstKey + unit->keyInRow(row);
                               }});
  shares.append(mover.fetch(
      t.values(), t.stagedType(),
      {op.getValue(), [&](const Dim &row) { return firstKey + row; }}));
  if (t.hasMask)
    shares.append(mover.fetch(
        t.mask(), DType::F32,
        {op.getMask(),
         [&](const Dim &row) { return t.maskPerQuery ? firstQuery + row : 0; },
         firstKey}));
  return shares;
}

Registers AttentionKernel::walkKeys() {
  Dim allSteps = max(ceilDiv(t.keyCount, t.tileK), 1), steps = allSteps;
  if (auto offset = op.getCausal()) {
    Dim seen = max(firstQuery + t.tileQ + offset->front(), 1);
    steps = k.bind(min(ceilDiv(seen, t.tileK), allSteps), allSteps + 1);
  }

  Shares queries = mover.fetch(
      t.queries(), t.stagedType(),
      {op.getQuery(), [&](const Dim &row) { return firstQuery + row; }});
  Shares next = fetchStep(0);
  mover.stage(queries, 0);
  Registers state = unit->start();
  mover.stage(next, 0);
  return k.loop(steps, state, [&](Dim step, Registers state) {
    next.clear();
    // The last step fetches itself again, which costs less than a branch.
    k.overlap(
        [&] {
          if (allSteps != 1)
            next = fetchStep(k.bind(min(step + 1, steps - 1), allSteps));
        },
        [&] {
          step = k.bind(step, allSteps);
          state =
              unit->advance(stageOf(step), step * t.tileK, std::move(state));
        });
    if (t.stages == 1)
      k.barrier();
    mover.stage(next, stageOf(step + 1));
    return state;
  });
}

class AttentionEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "attention"; }

  bool supports(Operation *anchor) const override {
    auto op = dyn_cast_or_null<AttentionOp>(anchor);
    return op && canFuseAttention(op, getTarget(op));
  }

  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    constexpr size_t kMostCandidates = 20;
    std::vector<Config> configs;
    for (const AttentionTiling &tiling :
         rankTilings({cast<AttentionOp>(anchorOf(fusion)), target}, target))
      // A given config that names no parts has one.
      if (configs.size() < kMostCandidates &&
          (tiling.parts == 1 || !fusion.getConfig()))
        configs.push_back(tiling.toConfig());
    return configs;
  }

  LogicalResult emit(Evaluator &evaluator,
                     const Config &config) const override {
    auto op = cast<AttentionOp>(anchorOf(evaluator.fusion));
    AttentionTiling tiling(op, evaluator.k.target);
    tiling.apply(config);
    if (!tiling.fits(evaluator.k.target))
      return emitError(evaluator.fusion.getLoc())
             << "the attention config does not divide evenly, or exceeds this "
                "target";
    AttentionKernel(evaluator, op, tiling).emit();
    return success();
  }
};

} // namespace

const Emitter &attentionEmitter() {
  static const AttentionEmitter emitter;
  return emitter;
}

} // namespace graphc::emit

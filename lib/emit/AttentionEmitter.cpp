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
#include "lib/emit/Epilogue.h"
#include "lib/scalar/ScalarOps.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

class AttentionKernel {
public:
  AttentionKernel(Evaluator &evaluator, AttentionOp op,
                  const AttentionTiling &tiling)
      : evaluator(evaluator), k(evaluator.k), op(op), t(tiling) {}

  void emit();

private:
  /// A chunk of a panel that this thread moves, if `duty` holds.
  struct Share {
    Dim chunk;
    Value duty;
    Lanes lanes;
    Registers words;
  };
  using Shares = SmallVector<Share, 0>;
  /// The last two axes of a tensor, as a panel shows them.
  struct Window {
    Value tensor;
    function_ref<Dim(const Dim &)> rowOf;
    Dim firstColumn = 0;
  };

  Shares shareOut(const Panel &panel, DType staged, const Window &window);
  Shares fetch(const Panel &panel, DType staged, const Window &window);
  Shares fetchStep(const Dim &step);
  void stage(const Shares &shares, const Dim &offset);
  Dim stageOf(const Dim &step) { return mod(step, t.stages) * t.stageChunks(); }
  Registers walkKeys();
  void storeResults();

  Evaluator &evaluator;
  KernelBuilder &k;
  AttentionOp op;
  const AttentionTiling &t;
  Value shared;
  std::unique_ptr<AttentionUnit> unit;
  Index batch;
  Dim thread, firstQuery;
};

void AttentionKernel::emit() {
  // Workgroups that read the same keys run together.
  Dims grid = t.batchShape;
  grid.push_back(ceilDiv(t.queryCount, t.tileQ));
  k.launch(product(grid), t.threads(), t.matrices, [&](Dim workgroup, Dim id) {
    batch = delinearize(workgroup, grid);
    // Later queries see more keys, so they start first.
    if (op.getCausal())
      batch.back() = grid.back() - 1 - batch.back();
    for (auto [position, extent] : llvm::zip(batch, grid))
      position = k.bind(position, extent);
    firstQuery = batch.pop_back_val() * t.tileQ;
    thread = k.bind(id, t.threads());
    shared = k.shared(t.sharedChunks() * 16);
    unit = (t.matrices ? createMatrixAttention : createThreadAttention)(
        k, op, t, shared, id, firstQuery);

    unit->finish(walkKeys());
    k.barrier();
    storeResults();
  });
}

/// Lanes outside the tensor are masked.
AttentionKernel::Shares AttentionKernel::shareOut(const Panel &panel,
                                                  DType staged,
                                                  const Window &window) {
  Dims shape = shapeOf(window.tensor);
  int64_t count = panel.rows * panel.chunksPerRow, width = vectorWidth(staged);
  Shares shares;
  for (int64_t first = 0; first < count; first += t.threads()) {
    Dim number = thread + first;
    Dim line = floorDiv(number, panel.chunksPerRow),
        chunk = mod(number, panel.chunksPerRow);
    Share share{
        panel.at(line, chunk), k.andLess(nullptr, number, count), {}, {}};
    Dim row = window.rowOf(line);
    Value inside = k.andLess(share.duty, row, shape[batch.size()]);
    for (int64_t i : llvm::seq(width)) {
      Index index = batch;
      index.append({row, window.firstColumn + chunk * width + i});
      share.lanes.push_back(
          {index, k.andLess(inside, index.back(), shape.back())});
    }
    shares.push_back(std::move(share));
  }
  return shares;
}

AttentionKernel::Shares AttentionKernel::fetch(const Panel &panel, DType staged,
                                               const Window &window) {
  Shares shares = shareOut(panel, staged, window);
  for (Share &share : shares) {
    Registers values = evaluator.evaluateOrZero(window.tensor, share.lanes);
    if (dtypeOf(window.tensor) == DType::F64)
      for (Value &value : values)
        value = scalar::emitCast(k.b, DType::F64, staged, value);
    share.words = scalar::pack(k.b, staged, values);
  }
  return shares;
}

AttentionKernel::Shares AttentionKernel::fetchStep(const Dim &step) {
  Dim firstKey = step * t.tileK;
  Shares shares =
      fetch(t.keys(), t.stagedType(), {op.getKey(), [&](const Dim &row) {
                                         return firstKey + unit->keyInRow(row);
                                       }});
  shares.append(
      fetch(t.values(), t.stagedType(),
            {op.getValue(), [&](const Dim &row) { return firstKey + row; }}));
  if (t.hasMask)
    shares.append(fetch(
        t.mask(), DType::F32,
        {op.getMask(),
         [&](const Dim &row) { return t.maskPerQuery ? firstQuery + row : 0; },
         firstKey}));
  return shares;
}

void AttentionKernel::stage(const Shares &shares, const Dim &offset) {
  for (const Share &share : shares)
    k.when(share.duty,
           [&] { k.store(shared, offset + share.chunk, share.words); });
  k.barrier();
}

Registers AttentionKernel::walkKeys() {
  Dim allSteps = max(ceilDiv(t.keyCount, t.tileK), 1), steps = allSteps;
  if (auto offset = op.getCausal()) {
    Dim seen = max(firstQuery + t.tileQ + offset->front(), 1);
    steps = k.bind(min(ceilDiv(seen, t.tileK), allSteps), allSteps + 1);
  }

  Shares queries =
      fetch(t.queries(), t.stagedType(),
            {op.getQuery(), [&](const Dim &row) { return firstQuery + row; }});
  Shares next = fetchStep(0);
  stage(queries, 0);
  Registers state = unit->start();
  stage(next, 0);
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
    stage(next, stageOf(step + 1));
    return state;
  });
}

void AttentionKernel::storeResults() {
  Held results;
  for (Share &share : shareOut(t.results(), t.stagedType(),
                               {op.getResult(), [&](const Dim &row) {
                                  return firstQuery + row;
                                }})) {
    results.lanes.append(share.lanes);
    results.values.append(scalar::unpack(
        k.b, t.stagedType(), k.load(shared, share.chunk, 4, share.duty)));
  }
  Epilogue epilogue(evaluator);
  epilogue.hold(op.getResult(), std::move(results));
  epilogue.storeResults();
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
    constexpr size_t kMostCandidates = 12;
    std::vector<Config> configs;
    for (const AttentionTiling &tiling :
         rankTilings({cast<AttentionOp>(anchorOf(fusion)), target}, target))
      if (configs.size() < kMostCandidates)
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

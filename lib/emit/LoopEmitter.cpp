// Kernels in which threads do not cooperate. `LoopPlan` says what each takes.
#include "lib/emit/Epilogue.h"
#include "lib/emit/LoopPlan.h"
#include "lib/emit/Reducer.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

class LoopEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "loop"; }
  bool supports(Operation *anchor) const override {
    return !anchor || !(reducedAxes(anchor) || isa<ScanOp, SortOp>(anchor));
  }
  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override {
    std::vector<Config> configs;
    for (const LoopPlan &plan : rankLoopPlans(fusion, target))
      configs.push_back(plan.toConfig());
    return configs;
  }
  LogicalResult emit(Evaluator &evaluator, const Config &config) const override;
};

/// Computes and stores the elements at `lanes`.
void emitLanes(Evaluator &evaluator, const Lanes &lanes) {
  Epilogue epilogue(evaluator);
  Value domain = domainOf(evaluator.fusion);
  ValueRange roots = resultsOf(evaluator.fusion);
  for (Value root : anchorOf(evaluator.fusion) ? ValueRange(domain) : roots)
    epilogue.hold(root, {lanes, evaluator.evaluate(root, lanes)});
  epilogue.storeResults();
}

/// The number, in row-major order, of the vector of `tiled` that `id` takes.
Dim placeThread(KernelBuilder &k, const LoopPlan &plan, ArrayRef<Dim> shape,
                ArrayRef<Dim> tiled, const Dim &id) {
  if (plan.spread == 1 || !plan.canSpread(shape))
    return id;
  Dim line = floorDiv(product(tiled.drop_front(plan.axis + 1)), plan.vector);
  Dim bands = floorDiv(product(tiled.take_front(plan.axis + 1)), plan.spread);
  Index place = delinearize(id, Dims{bands, line, plan.spread});
  return k.bind(place[0] * plan.spread + place[2], bands * plan.spread) * line +
         k.bind(place[1], line);
}

LogicalResult LoopEmitter::emit(Evaluator &evaluator,
                                const Config &config) const {
  KernelBuilder &k = evaluator.k;
  LoopPlan plan = LoopPlan::from(config);
  Dims shape = shapeOf(domainOf(evaluator.fusion)), tiled = shape;
  if (!plan.suits(evaluator.fusion, k.target))
    return emitError(evaluator.fusion.getLoc())
           << "the loop config does not suit the shape " << pretty(shape)
           << " on this target";
  evaluator.unrollsWindows = plan.rows > 1;
  SmallVector<std::pair<int64_t, int64_t>, 2> sides;
  for (auto [axis, side] :
       {std::pair(plan.axis, plan.tile), {plan.axis - 1, plan.rows}})
    if (side > 1) {
      sides.emplace_back(axis, side);
      tiled[axis] = ceilDiv(shape[axis], side);
    }

  auto lanesAt = [&](const Dim &offset, int64_t count) {
    Lanes lanes;
    for (int64_t i : llvm::seq(count))
      lanes.push_back({delinearize(offset + i, tiled)});
    for (auto [axis, side] : sides) {
      // A last tile that would stick out steps back, and repeats some work.
      for (Lane &lane : lanes) {
        Dim &position = lane.index[axis];
        position = tiled[axis] * side == shape[axis]
                       ? position * side
                       : k.clamp(position * side, shape[axis] - side + 1);
      }
      for (size_t i = 0, size = lanes.size(); i < size * (side - 1); ++i) {
        Lane next = lanes[i];
        next.index[axis] = next.index[axis] + 1;
        lanes.push_back(std::move(next));
      }
    }
    return lanes;
  };

  int64_t vector = plan.vector, threads = plan.threads;
  // Elements that fill no vector get a thread each, after the others.
  Dim total = product(tiled), vectors = floorDiv(total, vector);
  Dim singles = mod(total, vector);
  k.launch(
      ceilDiv(vectors + singles, threads), threads, /*subgroups=*/false,
      [&](const Dim &workgroup, const Dim &thread) {
        Dim id = workgroup * threads + thread, single = id - vectors;
        k.when(k.andLess(nullptr, id, vectors), [&] {
          emitLanes(evaluator, lanesAt(placeThread(k, plan, shape, tiled,
                                                   k.bind(id, vectors)) *
                                           vector,
                                       vector));
        });
        if (singles == 0)
          return;
        k.when(
            k.andLess(k.andNonNegative(nullptr, single), single, singles), [&] {
              emitLanes(evaluator,
                        lanesAt(k.bind(vectors * vector + single, total), 1));
            });
      });
  return success();
}

} // namespace

const Emitter &loopEmitter() {
  static const LoopEmitter emitter;
  return emitter;
}

} // namespace graphc::emit

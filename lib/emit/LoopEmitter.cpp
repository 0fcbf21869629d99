// Kernels in which threads do not cooperate.
//
// A thread takes `vector` consecutive elements of the anchor, or of the results
// if there is none, at each of `tile` positions along `tile_axis`. That second
// axis is what lets a transpose both read and write whole vectors, and lets the
// windows of a convolution or a pool share their loads. `spread` neighbouring
// threads follow that axis too, so that a transpose reads whole cache lines.
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Reducer.h"

#include "llvm/ADT/SetVector.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// Threads that one multiprocessor needs to hide the latency of memory.
constexpr int64_t kThreadsPerUnit = 512;

Value domainOf(FusionOp fusion) {
  Operation *anchor = anchorOf(fusion);
  return anchor ? anchor->getResult(0) : resultsOf(fusion).front();
}

/// Enough elements to fill a vector of the narrowest large tensor.
int64_t widestVector(FusionOp fusion) {
  double elements = maxElements(domainOf(fusion));
  int64_t width = 2;
  for (Value tensor :
       llvm::concat<Value>(fusion.getOperands(), fusion.getResults()))
    if (maxElements(tensor) * 4 >= elements)
      width = std::max(width, vectorWidth(dtypeOf(tensor)));
  return std::min<int64_t>(width, 8);
}

/// The outer axis along which most of what is read is contiguous, if that is
/// more than along the innermost.
std::optional<size_t> transposedAxis(Value domain, size_t inner) {
  std::optional<size_t> best;
  double most = trafficAlong(domain, inner).contiguous;
  for (size_t axis : llvm::seq(inner)) {
    double bytes = trafficAlong(domain, axis).contiguous;
    if (shapeOf(domain)[axis] != 1 && bytes > most)
      best = axis, most = bytes;
  }
  return best;
}

bool canSpread(ArrayRef<Dim> shape, size_t axis, int64_t vector, int64_t tile,
               int64_t spread) {
  return axis < shape.size() && mod(ceilDiv(shape[axis], tile), spread) == 0 &&
         mod(product(shape.drop_front(axis + 1)), vector) == 0;
}

/// A relative time: the instructions of a thread, times how often the device
/// fills with threads. Larger shares save loads and index arithmetic, until
/// threads run short or the sums crowd the registers.
double estimate(Operation *anchor, int64_t vector, int64_t tile, double threads,
                const Target &target) {
  constexpr double kSetUp = 40, kLoad = 8;
  auto lanes = double(vector * tile);
  double work =
      kSetUp + lanes * 2 + kLoad * double(anchor ? tile : tile + vector);
  if (anchor) {
    // Along the tile, a window's taps share what they load.
    auto c = Contraction::match(anchor);
    auto pool = dyn_cast<PoolOp>(anchor);
    // The other anchors search, in steps that are each like a tap.
    constexpr int64_t kSearchSteps = 16;
    auto taps = double(c      ? c->depth().range().hi
                       : pool ? product(toDims(pool.getWindow())).value()
                              : kSearchSteps);
    double shared = c ? double(c->slidingTaps()) : 1;
    double loads = taps / shared * (double(tile) + shared - 1) + (c ? taps : 0);
    work = (work + taps * lanes + loads * (kLoad + double(vector))) *
           (1 + lanes * lanes / 2048);
  }
  return work * std::hypot(1.0, threads / double(computeUnitsOf(target) *
                                                 kThreadsPerUnit));
}

class LoopEmitter final : public Emitter {
public:
  StringLiteral name() const override { return "loop"; }
  bool supports(Operation *anchor) const override {
    return !anchor || !(reducedAxes(anchor) || isa<ScanOp, SortOp>(anchor));
  }
  std::vector<Config> candidates(FusionOp fusion,
                                 const Target &target) const override;
  LogicalResult emit(Evaluator &evaluator, const Config &config) const override;
};

std::vector<Config> LoopEmitter::candidates(FusionOp fusion,
                                            const Target &target) const {
  Value domain = domainOf(fusion);
  Dims shape = shapeOf(domain);
  std::optional<size_t> inner = innermostAxis(shape), tileAxis;
  int64_t widest = widestVector(fusion);
  Operation *anchor = anchorOf(fusion);
  SmallVector<int64_t> tiles{1};
  if (inner && anchor) {
    tileAxis = innermostAxis(ArrayRef(shape).take_front(*inner));
    tiles = {8, 7, 4, 2, 1};
  } else if (inner && (tileAxis = transposedAxis(domain, *inner))) {
    tiles = {std::gcd(shape[*tileAxis].knownDivisor(), 8), 1};
  }
  // Lanes that wrap around to the next row would share no index arithmetic.
  if (inner && (tileAxis || anchor))
    widest = std::gcd(shape[*inner].knownDivisor(), widest);
  // Narrower than a word, stores would need atomics on some devices.
  int64_t narrowest =
      std::min(std::max<int64_t>(vectorWidth(dtypeOf(domain)) / 4, 2), widest);

  std::multimap<double, Config> ranked;
  for (int64_t tile : llvm::to_vector(
           llvm::SmallSetVector<int64_t, 5>(tiles.begin(), tiles.end()))) {
    if (tile > 1 && (!tileAxis || shape[*tileAxis].range().lo < tile))
      continue;
    for (int64_t vector = widest; vector >= narrowest; vector /= 2) {
      auto extent = double(tile > 1 ? shape[*tileAxis].range().hi : 1);
      double threads = maxElements(domain) / extent *
                       std::ceil(extent / double(tile)) / double(vector);
      // Equal estimates keep this order.
      for (int64_t spread : {4, 8, 2, 1})
        if (spread == 1 || (!anchor && tile > 1 &&
                            canSpread(shape, *tileAxis, vector, tile, spread)))
          ranked.emplace(
              estimate(anchor, vector, tile, threads, target),
              Config{{"vector", vector},
                     {"tile", tile},
                     {"tile_axis", tileAxis.value_or(0)},
                     {"spread", spread},
                     {"threads",
                      std::min<int64_t>(target.maxWorkgroupSize, 128)}});
    }
  }
  return {llvm::make_second_range(ranked).begin(),
          llvm::make_second_range(ranked).end()};
}

/// Computes and stores the elements at `lanes`.
void emitLanes(Evaluator &evaluator, const Lanes &lanes) {
  Epilogue epilogue(evaluator);
  Value domain = domainOf(evaluator.fusion);
  ValueRange roots = resultsOf(evaluator.fusion);
  for (Value root : anchorOf(evaluator.fusion) ? ValueRange(domain) : roots)
    epilogue.hold(root, {lanes, evaluator.evaluate(root, lanes)});
  epilogue.storeResults();
}

LogicalResult LoopEmitter::emit(Evaluator &evaluator,
                                const Config &config) const {
  KernelBuilder &k = evaluator.k;
  int64_t vector = config.at("vector"), tile = config.at("tile");
  int64_t threads = config.at("threads"), spread = config.at("spread");
  auto axis = size_t(config.at("tile_axis"));
  Dims shape = shapeOf(domainOf(evaluator.fusion)), tiled = shape;
  if (vector < 1 || tile < 1 || vector > 64 || tile > 64 || threads < 1 ||
      threads > k.target.maxWorkgroupSize ||
      (tile > 1 && (axis >= shape.size() || shape[axis].range().lo < tile)) ||
      spread < 1)
    return emitError(evaluator.fusion.getLoc())
           << "the loop config does not suit the shape " << pretty(shape)
           << " on this target";
  if (tile > 1)
    tiled[axis] = ceilDiv(shape[axis], tile);

  auto lanesAt = [&](const Dim &offset, int64_t count) {
    Lanes lanes(count * tile);
    for (int64_t i : llvm::seq(count)) {
      Index index = delinearize(offset + i, tiled);
      // A last tile that would stick out steps back, and repeats some work.
      if (tile > 1 && tiled[axis] * tile == shape[axis])
        index[axis] = index[axis] * tile;
      else if (tile > 1)
        index[axis] = k.clamp(index[axis] * tile, shape[axis] - tile + 1);
      for (int64_t j : llvm::seq(tile)) {
        Index &lane = lanes[j * count + i].index = index;
        if (j > 0)
          lane[axis] = lane[axis] + j;
      }
    }
    return lanes;
  };

  auto spreadOut = [&](const Dim &id) {
    if (spread == 1 || !canSpread(shape, axis, vector, tile, spread))
      return id;
    Dim inner = floorDiv(product(ArrayRef(shape).drop_front(axis + 1)), vector);
    Dim bands = floorDiv(product(ArrayRef(tiled).take_front(axis + 1)), spread);
    Index place = delinearize(id, Dims{bands, inner, spread});
    return k.bind(place[0] * spread + place[2], bands * spread) * inner +
           k.bind(place[1], inner);
  };

  // Elements that fill no vector get a thread each, after the others.
  Dim total = product(tiled), vectors = floorDiv(total, vector);
  Dim singles = mod(total, vector);
  k.launch(
      ceilDiv(vectors + singles, threads), threads, /*subgroups=*/false,
      [&](const Dim &workgroup, const Dim &thread) {
        Dim id = workgroup * threads + thread, single = id - vectors;
        k.when(k.andLess(nullptr, id, vectors), [&] {
          emitLanes(evaluator,
                    lanesAt(spreadOut(k.bind(id, vectors)) * vector, vector));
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

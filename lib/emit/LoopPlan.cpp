#include "lib/emit/LoopPlan.h"

#include "lib/emit/Contiguity.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Iterations.h"

#include "llvm/ADT/SetVector.h"

#include <numeric>

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// Beyond these, tuning found nothing to gain.
constexpr int64_t kMostLanes = 32, kMostPlans = 12;

constexpr std::pair<const char *, int64_t LoopPlan::*> kSettings[] = {
    {"vector", &LoopPlan::vector},  {"tile", &LoopPlan::tile},
    {"tile_axis", &LoopPlan::axis}, {"threads", &LoopPlan::threads},
    {"rows", &LoopPlan::rows},      {"spread", &LoopPlan::spread}};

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

/// Of an anchor's walk for one result.
struct Walk {
  /// The searches take steps that are each like a tap.
  double taps = 16;
  bool hasFilter = false;
  /// Along the tile and along its rows: the taps, and how far neighbours'
  /// windows lie apart. Where that is less than the taps, they share loads.
  double spans[2] = {1, 1}, strides[2] = {1, 1};
};

Walk walkOf(Operation *anchor, int64_t axis) {
  Walk walk;
  auto describe = [&](ArrayRef<Dim> window, ArrayRef<int64_t> strides,
                      ArrayRef<int64_t> dilations, int64_t last) {
    for (int64_t i : {0, 1})
      if (int64_t at = last - i;
          at >= 0 && at < int64_t(strides.size()) && dilations[at] == 1) {
        walk.spans[i] = double(window[at].range().hi);
        walk.strides[i] = std::min(walk.spans[i], double(strides[at]));
      }
  };
  if (auto c = Contraction::match(anchor)) {
    walk.taps = double(c->depth().range().hi);
    walk.hasFilter = true;
    if (auto conv = dyn_cast<ConvOp>(anchor); conv && conv.getChannelsLast())
      describe(c->reductionShape, conv.getStrides(), conv.getDilations(),
               axis - 1);
  } else if (auto pool = dyn_cast<PoolOp>(anchor)) {
    Dims window = toDims(pool.getWindow());
    walk.taps = double(product(window).value());
    describe(window, pool.getStrides(), pool.getDilations(), axis);
  }
  return walk;
}

/// A relative time: the instructions of a thread, times how often the device
/// fills with threads. Larger shares save loads and index arithmetic, until
/// threads run short or the sums crowd the registers. The constants for anchors
/// are fitted to 22 depthwise convolutions and pools on an H200.
double estimate(const LoopPlan &plan, const std::optional<Walk> &walk,
                ArrayRef<Dim> shape, const Target &target) {
  constexpr double kLoad = 8;
  auto vector = double(plan.vector),
       lanes = vector * double(plan.tile * plan.rows);
  double threads = double(product(shape).range().hi) / vector;
  double loads = walk ? walk->taps : 0;
  for (auto [i, side] : llvm::enumerate(std::array{plan.tile, plan.rows})) {
    if (side == 1)
      continue;
    auto extent = double(shape[plan.axis - int64_t(i)].range().hi);
    threads *= std::ceil(extent / double(side)) / extent;
    if (walk)
      loads *= 1 + walk->strides[i] * double(side - 1) /
                       std::max(walk->spans[i], 1.0);
  }
  // The threads that one multiprocessor needs to hide the latency of memory.
  double filling =
      threads / double(computeUnitsOf(target) * (walk ? 256 : 512));
  if (!walk)
    return (40 + lanes * 2 + kLoad * (double(plan.tile) + vector)) *
           std::hypot(1.0, filling);
  loads += walk->hasFilter ? walk->taps : 0;
  return (150 + lanes * (6 + walk->taps) + loads * (kLoad + 3 * vector)) *
         (1 + lanes * lanes / 2048) * std::hypot(1.0, filling);
}

} // namespace

Value domainOf(FusionOp fusion) {
  Operation *anchor = anchorOf(fusion);
  return anchor ? anchor->getResult(0) : resultsOf(fusion).front();
}

LoopPlan LoopPlan::from(const Config &config) {
  LoopPlan plan;
  for (auto [name, field] : kSettings)
    plan.*field = config.at(name);
  return plan;
}

Config LoopPlan::toConfig() const {
  Config config;
  for (auto [name, field] : kSettings)
    config[name] = this->*field;
  return config;
}

bool LoopPlan::suits(FusionOp fusion, const Target &target) const {
  Dims shape = shapeOf(domainOf(fusion));
  auto fits = [&](int64_t count, int64_t along) {
    return count == 1 ||
           (count > 1 && count <= 64 && along >= 0 &&
            along < int64_t(shape.size()) && shape[along].range().lo >= count);
  };
  return vector >= 1 && vector <= 64 && threads >= 1 &&
         threads <= target.maxWorkgroupSize && spread >= 1 &&
         fits(tile, axis) && fits(rows, axis - 1) &&
         (rows == 1 || (anchorOf(fusion) && axis < int64_t(shape.size())));
}

bool LoopPlan::overlaps(ArrayRef<Dim> shape) const {
  return (tile > 1 && mod(shape[axis], tile) != 0) ||
         (rows > 1 && mod(shape[axis - 1], rows) != 0);
}

bool LoopPlan::canSpread(ArrayRef<Dim> shape) const {
  return size_t(axis) < shape.size() &&
         mod(ceilDiv(shape[axis], tile), spread) == 0 &&
         mod(product(shape.drop_front(axis + 1)), vector) == 0;
}

std::vector<LoopPlan> rankLoopPlans(FusionOp fusion, const Target &target) {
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

  LoopPlan plan{.axis = int64_t(tileAxis.value_or(0)),
                .threads = std::min<int64_t>(target.maxWorkgroupSize, 128)};
  std::optional<Walk> walk;
  SmallVector<int64_t> rows{1};
  if (anchor)
    walk = walkOf(anchor, plan.axis);
  if (walk && tileAxis && walk->strides[1] < walk->spans[1] &&
      walk->taps <= kMostUnrolledTaps)
    rows.append({2, 4});

  std::multimap<double, LoopPlan> ranked;
  auto consider = [&] {
    if ((plan.tile == 1 || tileAxis) && plan.suits(fusion, target) &&
        (!anchor || plan.vector * plan.tile * plan.rows <= kMostLanes) &&
        (plan.spread == 1 ||
         (!anchor && plan.tile > 1 && plan.canSpread(shape))))
      ranked.emplace(estimate(plan, walk, shape, target), plan);
  };
  // Equal estimates keep this order.
  for (int64_t tile :
       llvm::SmallSetVector<int64_t, 5>(tiles.begin(), tiles.end()))
    for (plan.vector = widest; plan.vector >= narrowest; plan.vector /= 2)
      for (int64_t count : rows)
        for (int64_t spread : {4, 8, 2, 1}) {
          plan.tile = tile, plan.rows = count, plan.spread = spread;
          consider();
        }
  std::vector<LoopPlan> plans(llvm::make_second_range(ranked).begin(),
                              llvm::make_second_range(ranked).end());
  int64_t iterations = 0;
  for (Operation &op : fusion.getBody().front())
    iterations += iterationsPerElement(&op, target);
  // An element that fills no vector has code of its own.
  auto loopsTooLong = [&](const LoopPlan &each) {
    return (each.vector + 1) * each.tile * each.rows * iterations >
           kMaxIterations;
  };
  if (!llvm::all_of(plans, loopsTooLong))
    std::erase_if(plans, loopsTooLong);
  if (anchor && plans.size() > kMostPlans)
    plans.resize(kMostPlans);
  return plans;
}

} // namespace graphc::emit

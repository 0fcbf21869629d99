#include "lib/emit/BackwardTiling.h"

#include "lib/emit/AttentionBackward.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// The words that a thread holds while it multiplies.
double registersOf(const BackwardTiling &t) {
  int64_t fetched = 4 * (t.otherValued().end() - t.otherScored().start);
  int64_t perRow = t.padded(std::max(t.keySize, t.valueSize)) + 2 * t.tileStep;
  if (t.matrices)
    perRow += 4 * (t.ownValued().end() / t.tileOwn);
  return double(fetched + t.tileOwn * perRow) / double(t.threads());
}

/// In doublings of its sizes, how far a tiling is from the shape of the forward
/// kernel's best.
double distanceFromBest(const BackwardTiling &t) {
  auto doublings = [](int64_t size, int64_t best, const Dim &extent) {
    best = std::clamp<int64_t>(extent.range().hi, 1, best);
    return std::fabs(std::log2(double(size) / double(best)));
  };
  int64_t units = t.matrices ? 4 : 16, held = t.matrices ? 1 : 4;
  Dim fragments = ceilDiv(t.own().count, t.fragmentM());
  return doublings(t.held(), held, ceilDiv(fragments, units)) +
         1.5 * doublings(t.units, units, fragments) +
         doublings(t.tileStep, t.matrices ? 2 * t.fragmentN() : 16,
                   t.other().count);
}

} // namespace

BackwardTiling::BackwardTiling(Operation *any, const Target &target)
    : result(any->getResult(0)),
      matrixShape{target.matrixM, target.matrixN, target.matrixK},
      subgroupSize(target.subgroupSize) {
  auto readScores = [&](auto op) {
    queries = {op.getQuery(), {}, shapeOf(op.getQuery()).end()[-2]};
    keys = {op.getKey(), {}, shapeOf(op.getKey()).end()[-2]};
    mask = op.getMask();
    scale = op.getScale().convertToDouble();
    if (op.getCausal())
      causal = op.getCausal()->front();
  };
  if (auto op = dyn_cast<AttentionGradientOp>(any)) {
    readScores(op);
    of = op.getTarget();
    queries.valued = op.getCotangent();
    keys.valued = op.getValue();
    statistics = op.getStatistics();
    delta = op.getDelta();
    valueSize = shapeOf(op.getValue()).back().value();
  } else {
    readScores(cast<AttentionStatisticsOp>(any));
  }
  batchShape = shapeOf(queries.scored);
  keySize = batchShape.pop_back_val().value();
  batchShape.pop_back();
  maskPerQuery = mask && !repeatsAlong(mask, batchShape.size());
  // Fragments must start on whole chunks.
  matrices = matricesPossible =
      dtypeOf(queries.scored) == DType::F16 && subgroupSize > 0 &&
      llvm::all_of(matrixShape, [](int64_t n) { return n > 0 && n % 8 == 0; });
}

Config BackwardTiling::toConfig() const {
  return {{"matrices", matrices},
          {"tile_own", tileOwn},
          {"tile_step", tileStep},
          {"units", units}};
}

void BackwardTiling::apply(const Config &config) {
  matrices = config.at("matrices") != 0;
  tileOwn = config.at("tile_own");
  tileStep = config.at("tile_step");
  units = config.at("units");
}

bool BackwardTiling::fits(const Target &target) const {
  auto isSane = [](int64_t size) { return size >= 1 && size <= 1024; };
  if (!isSane(tileOwn) || !isSane(tileStep) || !isSane(units) ||
      (matrices && !matricesPossible) || tileOwn % (units * fragmentM()) != 0 ||
      held() > 4 || tileStep % fragmentN() != 0 || tileStep % fragmentK() != 0)
    return false;
  int64_t loopsPerStep =
      matrices ? 1 : 5 + (padded(keySize) + padded(valueSize) + tileStep) / 4;
  return threads() <= target.maxWorkgroupSize &&
         sharedChunks() * 16 <= target.sharedMemoryBytes &&
         other().count.range().hi / tileStep < kMostIterations / loopsPerStep;
}

std::vector<BackwardTiling> rankTilings(BackwardTiling t,
                                        const Target &target) {
  constexpr double kMostRegisters = 200;
  std::multimap<double, BackwardTiling> ranked;
  for (int64_t held : {1, 2, 4})
    for (int64_t units : {1, 2, 4, 8, 16, 32})
      for (int64_t tileStep : {4, 8, 16, 32, 64}) {
        t.tileOwn = held * units * t.fragmentM();
        t.tileStep = tileStep;
        t.units = units;
        if (t.fits(target) && registersOf(t) <= kMostRegisters)
          ranked.emplace(distanceFromBest(t), t);
      }
  // A target's matrices may be too large for registers or for shared memory.
  if (ranked.empty() && std::exchange(t.matrices, false))
    return rankTilings(t, target);
  auto tilings = llvm::make_second_range(ranked);
  return {tilings.begin(), tilings.end()};
}

bool isAttentionBackward(Operation *op) {
  return isa_and_present<AttentionStatisticsOp, AttentionGradientOp>(op);
}

bool canFuseAttentionBackward(Operation *op, const Target &target) {
  // The query, the key, and a gradient's value.
  size_t heads = isa<AttentionGradientOp>(op) ? 3 : 2;
  for (Value operand : op->getOperands().take_front(heads))
    if (Dim size = shapeOf(operand).back(); !size.isConstant() || size == 0 ||
                                            size.value() > kLargestHead ||
                                            dtypeOf(operand) == DType::F64)
      return false;
  BackwardTiling problem(op, target);
  // The kernel compares the positions of keys as f32.
  if (problem.keys.count.range().hi > 1 << 24)
    return false;
  // Fusion may store the mask, which hides that its rows are equal.
  problem.maskPerQuery = bool(problem.mask);
  return !rankTilings(problem, target).empty();
}

Dim countAttentionBackwardFlops(Operation *op) {
  BackwardTiling t(op, Target());
  int64_t depth = t.keySize + t.valueSize + (t.needsSlopes() ? t.keySize : 0);
  return product(t.batchShape) * t.queries.count * t.keys.count * (2 * depth);
}

} // namespace graphc::emit

#include "lib/emit/AttentionTiling.h"

#include "runtime/MatrixLayout.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

template <typename TilingT, typename Visitor>
void forEachSize(TilingT &tiling, Visitor visit) {
  visit("tile_q", tiling.tileQ);
  visit("tile_k", tiling.tileK);
  visit("units", tiling.units);
  visit("parts", tiling.parts);
  visit("stages", tiling.stages);
}

/// The extent to plan for.
double typical(const Dim &extent) {
  return double(std::clamp<int64_t>(extent.range().hi, 1, 1 << 20));
}

/// The words that a thread holds while it multiplies.
double registersOf(const AttentionTiling &t) {
  double fetched = 4.0 * double(t.stageChunks()) / double(t.threads());
  int64_t perQuery = t.width() + t.partKeys();
  if (t.matrices)
    perQuery += t.depth() / 2 + (t.fragments ? 8 : 2 * t.fragmentN());
  return fetched + double(t.parts * t.tileQ * perQuery) / double(t.threads());
}

/// How far a tiling is from the one that ran fastest, on an H200, for problems
/// like this: in doublings of its sizes.
double distanceFromBest(const AttentionTiling &t, const Target &target) {
  double queries = typical(product(t.batchShape)) * typical(t.queryCount);
  bool fillsDevice = queries >= 128.0 * double(computeUnitsOf(target));
  double held = fillsDevice ? 4 : 2, units = 16, tileK = 32, stages = 1;
  if (t.matrices) {
    // Registers limit how many subgroups hide each other's latency. Only a long
    // walk repays the second row of fragments, by reading the keys half as
    // often.
    bool isLong = typical(t.keyCount) >= 1024 && t.width() <= 64;
    held = fillsDevice && isLong ? 2 : 1;
    units = 4;
    tileK = double(t.fragmentN()) * (fillsDevice ? 2 : 4);
    stages = 3 - held;
  }
  if (t.fragments) {
    held = fillsDevice && typical(t.keyCount) >= 512 && t.width() <= 64 ? 2 : 1;
    tileK = double(t.fragmentN()) * (fillsDevice && held == 1 ? 2 : 4);
    stages = 2;
  }
  // Parts shorten the walk, while each workgroup has a multiprocessor to
  // itself.
  double parts = 1;
  if (t.fragments && queries <= 32.0 * double(computeUnitsOf(target)) &&
      typical(t.keyCount) >= tileK)
    parts = units = 2;
  held = std::min(held, std::ceil(typical(t.queryCount) / units));
  tileK = std::min(tileK, typical(t.keyCount));
  auto doublings = [](int64_t size, double best) {
    return std::fabs(std::log2(double(size) / best));
  };
  return doublings(t.held(), held) + 1.5 * doublings(t.units, units) +
         doublings(t.tileK, tileK) + 0.5 * doublings(t.stages, stages) +
         doublings(t.parts, parts);
}

} // namespace

AttentionTiling::AttentionTiling(AttentionOp op, const Target &target)
    : batchShape(shapeOf(op.getQuery())), hasMask(op.getMask()),
      matrixShape{target.matrixM, target.matrixN, target.matrixK},
      subgroupSize(target.subgroupSize) {
  keySize = batchShape.pop_back_val().value();
  queryCount = batchShape.pop_back_val();
  keyCount = shapeOf(op.getKey())[batchShape.size()];
  valueSize = shapeOf(op.getValue()).back().value();
  maskPerQuery = hasMask && !repeatsAlong(op.getMask(), batchShape.size());
  // Fragments must start on whole chunks.
  matrices = matricesPossible =
      dtypeOf(op.getQuery()) == DType::F16 && subgroupSize > 0 &&
      llvm::all_of(matrixShape, [](int64_t n) { return n > 0 && n % 8 == 0; });
  const MatrixLayout *layout = matrixLayoutOf(target);
  fragments = fragmentsPossible =
      matrices && layout && layout->left == layout->sums;
}

Config AttentionTiling::toConfig() const {
  Config config{{"matrices", matrices}, {"fragments", fragments}};
  forEachSize(*this,
              [&](const char *key, int64_t size) { config[key] = size; });
  return config;
}

void AttentionTiling::apply(const Config &config) {
  matrices = config.at("matrices") != 0;
  fragments = matrices && config.at("fragments") != 0;
  forEachSize(*this,
              [&](const char *key, int64_t &size) { size = config.at(key); });
}

bool AttentionTiling::fits(const Target &target) const {
  bool sane = stages <= 2 && (matricesPossible || !matrices) &&
              (fragmentsPossible || !fragments) && (fragments || parts == 1);
  forEachSize(*this, [&](const char *, int64_t size) {
    sane = sane && size >= 1 && size <= 1024;
  });
  if (!sane || tileQ % (units * fragmentM()) != 0 || held() > 4 ||
      tileK % (parts * fragmentN()) != 0 || tileK % fragmentK() != 0)
    return false;
  int64_t loopsPerStep = matrices ? 1 : 3 + (depth() + tileK) / 4;
  return threads() <= target.maxWorkgroupSize &&
         sharedChunks() * 16 <= target.sharedMemoryBytes &&
         keyCount.range().hi / tileK < kMostIterations / loopsPerStep;
}

std::vector<AttentionTiling> rankTilings(AttentionTiling t,
                                         const Target &target) {
  constexpr double kMostRegisters = 232;
  std::multimap<double, AttentionTiling> ranked;
  for (int64_t held : {1, 2, 4})
    for (int64_t units : {1, 2, 4, 8, 16, 32})
      for (int64_t tileK : {8, 16, 32, 64, 128})
        for (auto [stages, parts] : {std::pair(1, 1), {2, 1}, {1, 2}, {2, 2}}) {
          t.parts = parts;
          t.tileQ = held * units * t.fragmentM();
          t.tileK = tileK;
          t.units = units;
          t.stages = stages;
          if (t.fits(target) && registersOf(t) <= kMostRegisters)
            ranked.emplace(distanceFromBest(t, target), t);
        }
  // A target's matrices may be too large for registers or for shared memory.
  if (ranked.empty() && t.matrices) {
    t.matrices = t.fragments = false;
    return rankTilings(t, target);
  }
  auto tilings = llvm::make_second_range(ranked);
  return {tilings.begin(), tilings.end()};
}

bool canFuseAttention(AttentionOp op, const Target &target) {
  for (Value operand : {op.getKey(), op.getValue()})
    if (Dim size = shapeOf(operand).back();
        !size.isConstant() || size == 0 || size.value() > kLargestHead)
      return false;
  // Fusion may store the mask, which hides that its rows are equal.
  AttentionTiling problem(op, target);
  problem.maskPerQuery = problem.hasMask;
  return dtypeOf(op.getQuery()) != DType::F64 &&
         !rankTilings(problem, target).empty();
}

} // namespace graphc::emit

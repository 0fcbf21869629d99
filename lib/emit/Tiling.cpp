#include "lib/emit/Tiling.h"

#include "dialects/graph/StorageCast.h"
#include "lib/emit/Contiguity.h"

namespace graphc::emit {
namespace {

template <typename TilingT, typename Visitor>
void forEachSize(TilingT &tiling, Visitor visit) {
  visit("tile_m", tiling.tileM);
  visit("tile_n", tiling.tileN);
  visit("tile_k", tiling.tileK);
  visit("units_m", tiling.unitsM);
  visit("units_n", tiling.unitsN);
  visit("units_k", tiling.unitsK);
  visit("stages", tiling.stages);
  visit("taps", tiling.taps);
  visit("unroll", tiling.unroll);
  visit("band", tiling.band);
}

template <typename TilingT, typename Visitor>
void forEachSwitch(TilingT &tiling, Visitor visit) {
  visit("matrices", tiling.matrices);
  visit("direct", tiling.direct);
  visit("spill", tiling.spill);
  visit("ahead", tiling.ahead);
}

} // namespace

Tiling::Tiling(const Contraction &c, const Target &target)
    : slidingTaps(c.slidingTaps()),
      tapDistance(slidingTaps > 1 ? c.tapDistance() : 0), sumType(c.sumType()),
      isWidened(llvm::any_of(c.result.getUsers(), graph::isStorageCast)),
      matrixShape{target.matrixM, target.matrixN, target.matrixK},
      subgroupSize(target.subgroupSize) {
  // Fragments must start on whole chunks.
  matrices = matricesPossible =
      graph::dtypeOf(c.result) == DType::F16 && subgroupSize > 0 &&
      llvm::all_of(matrixShape, [](int64_t n) { return n > 0 && n % 8 == 0; });
  directPossible = fitsFragments(c, target);
  mlir::Operation *view = c.rhs.getDefiningOp();
  direct = directPossible && view && view->hasAttr(kFragmentsAttr);
  if (c.isConvolution())
    return;
  size_t last = graph::rankOf(c.result) - 1;
  auto prefers = [](mlir::Value operand, size_t depthAxis, size_t otherAxis) {
    return graph::shapeOf(operand)[otherAxis] == 1 ||
           trafficAlong(operand, depthAxis).contiguous >=
               trafficAlong(operand, otherAxis).contiguous;
  };
  lhsAlongDepth = prefers(c.lhs, last, last - 1);
  rhsAlongDepth = prefers(c.rhs, last - 1, last);
}

Config Tiling::toConfig() const {
  Config config;
  forEachSwitch(*this, [&](const char *key, bool on) { config[key] = on; });
  forEachSize(*this,
              [&](const char *key, int64_t size) { config[key] = size; });
  return config;
}

void Tiling::apply(const Config &config) {
  forEachSwitch(*this,
                [&](const char *key, bool &on) { on = config.at(key) != 0; });
  forEachSize(*this,
              [&](const char *key, int64_t &size) { size = config.at(key); });
}

bool Tiling::fits(const Target &target) const {
  bool sane = stages <= 2 && (taps == 1 || taps == slidingTaps) &&
              (matricesPossible || !matrices) && unroll <= 2;
  if (direct)
    sane = sane && directPossible && matrices && (spill || unitsK == 1) &&
           (stages == 2 || !ahead) && tileN % (kGroupSize * fragmentN()) == 0;
  else
    sane = sane && spill && !ahead;
  forEachSize(*this, [&](const char *, int64_t size) {
    sane = sane && size >= 1 && size <= 1024;
  });
  return sane && tileN % 8 == 0 && tileM % (unitsM * fragmentM()) == 0 &&
         tileN % (unitsN * fragmentN()) == 0 && tileK % fragmentK() == 0 &&
         stepDepth() % (unitsK * fragmentK()) == 0 &&
         (lhsAlongDepth || tileM % chunkElements() == 0) &&
         threads() <= target.maxWorkgroupSize &&
         sharedChunks() * 16 <= target.sharedMemoryBytes;
}

} // namespace graphc::emit

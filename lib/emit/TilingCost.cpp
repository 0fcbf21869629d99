// Ranks tilings by a model of the device.
#include "lib/emit/Tiling.h"

#include <cmath>

namespace graphc::emit {
namespace {

struct Problem {
  double batches, rows, columns, depth, elementBytes;
};

/// Estimated clock cycles.
double estimate(const Tiling &t, const Problem &p, const Target &target) {
  auto units = double(computeUnitsOf(target));
  double workgroups = p.batches * std::ceil(p.rows / double(t.tileM)) *
                      std::ceil(p.columns / double(t.tileN));
  double steps = std::ceil(p.depth / double(t.tileK));
  auto threads = double(t.threads());
  auto tile = double(t.tileM * t.tileN);
  auto staged = double((t.tileM + t.tileN) * t.tileK);
  double stagedBytes = t.matrices ? 2 : 4;

  double registers = tile * double(t.unitsK) / threads +
                     staged * stagedBytes / 4 / threads + 64;
  double resident =
      std::max(1.0, std::floor(std::min({65536 / (registers * threads),
                                         200e3 / double(t.sharedChunks() * 16),
                                         2048 / threads})));
  double queued = std::ceil(workgroups / units);
  double together = std::min(resident, queued);

  double multiply = tile * double(t.tileK) / (t.matrices ? 1200 : 110);
  double shared = double(t.tileK) * stagedBytes / 128 *
                      double(t.tileM * t.unitsN + t.tileN * t.unitsM) /
                      (t.matrices ? 1 : 4) +
                  staged * stagedBytes / 128;
  double fetch = staged * p.elementBytes / 40;
  double busy =
      std::max({multiply, shared, fetch}) + 0.25 * (multiply + shared + fetch);
  double alone = 500 + busy * std::max(1.0, 128 / threads);
  double store = tile * double(t.unitsK) / 8;
  double time =
      queued / together *
      (steps * std::max(alone, busy * together) + 1000 + store * together);
  return registers > 255 ? time * 4 : time;
}

} // namespace

std::vector<Tiling> rankTilings(const Contraction &c, const Target &target) {
  auto most = [](const Dim &dim) {
    return double(std::max<int64_t>(dim.range().hi, 1));
  };
  Problem problem{most(c.batches), most(c.rows), most(c.columns),
                  most(c.depth()), double(byteSize(graph::dtypeOf(c.lhs)))};

  std::multimap<double, Tiling> ranked;
  Tiling t(c, target);
  auto powers = [](int64_t from, int64_t to) {
    llvm::SmallVector<int64_t> values;
    for (; from <= to; from *= 2)
      values.push_back(from);
    return values;
  };
  auto tryDepths = [&] {
    for (int64_t tileK : powers(t.matrices ? 16 : 8, t.matrices ? 256 : 64))
      for (int64_t unitsK : powers(1, 8)) {
        t.tileK = tileK;
        t.unitsK = unitsK;
        if (t.threads() >= 32 && t.threads() <= 256 && t.fits(target))
          ranked.emplace(estimate(t, problem, target), t);
      }
  };
  int64_t mostUnits = t.matrices ? 8 : 32, mostHeld = t.matrices ? 4 : 8;
  for (int64_t unitsM : powers(1, mostUnits))
    for (int64_t unitsN : powers(1, mostUnits))
      for (int64_t heldM : powers(1, mostHeld))
        for (int64_t heldN : powers(1, mostHeld)) {
          t.unitsM = unitsM;
          t.unitsN = unitsN;
          t.tileM = unitsM * heldM * t.fragmentM();
          t.tileN = unitsN * heldN * t.fragmentN();
          tryDepths();
        }

  return {llvm::make_second_range(ranked).begin(),
          llvm::make_second_range(ranked).end()};
}

} // namespace graphc::emit

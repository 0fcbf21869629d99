// Ranks tilings by a model of the device.
//
// A multiprocessor runs as many workgroups together as its registers and shared
// memory hold. They take as long as the busiest resource needs, or as one of
// them needs alone, waiting on memory in every step. The constants are clock
// cycles, fitted by least squares to 4,000 timed tilings of 40 products and
// convolutions on an H200. Only their ratios matter.
#include "lib/emit/Tiling.h"

#include <cmath>
#include <numeric>
#include <set>

namespace graphc::emit {
namespace {

constexpr double kRegisterFile = 65536, kRegistersPerThread = 255;
constexpr double kResidentThreads = 2048, kResidentSharedBytes = 228 * 1024;
/// Multiply-adds in a cycle.
constexpr double kMatrixRate = 957, kScalarRate = 84;
/// For a chunk: read by a subgroup or by a thread, staged, fetched, spilled.
constexpr double kMatrixRead = 0.133, kScalarRead = 0.075, kStage = 0.098,
                 kFetch = 0.275, kSpill = 0.77;
/// For each cache line that a fetch touches.
constexpr double kLine = 1.07;
/// For a result: written to memory, and finished by its thread.
constexpr double kWrite = 0.186, kFinish = 4.2, kFinishLatency = 52;
/// Instructions for a thread's chunk, and more under a window.
constexpr double kIssue = 2, kWindowIssue = 4.7;
/// What a workgroup waits for: once, in each step, and for each warp's
/// barriers.
constexpr double kStartLatency = 683, kStepLatency = 310, kBarrierLatency = 9.5;
/// How much of its own work adds to that wait.
constexpr double kMultiplyLatency = 1.94, kIssueLatency = 2.8,
                 kSharedLatency = 0.07;

/// Long products run at the card's limit on power, where every fetch lowers the
/// clock: in 4096 cubed, to 1,700 MHz with tiles of 64 x 256, and to 1,875 with
/// 128 x 256.
constexpr double kFetchEnergy = 0.03;
/// More than 16 fragments of sums leave too few registers to hide latency. They
/// pay where they save a wave of workgroups.
constexpr double kCrowding = 1.08;

struct Problem {
  double batches, rows, rowsWithGaps, columns, depth, channels;
  bool windowed;
};

/// Like a maximum, but resources that are nearly as busy also get in the way.
double softMaximum(std::initializer_list<double> times) {
  double sum = 0;
  for (double time : times)
    sum += time * time * time;
  return std::cbrt(sum);
}

double estimate(const Tiling &t, const Problem &p, const Target &target) {
  auto pieces = [](double whole, int64_t piece) {
    return std::ceil(whole / double(piece));
  };
  double workgroups = p.batches *
                      pieces(t.taps > 1 ? p.rowsWithGaps : p.rows, t.tileM) *
                      pieces(p.columns, t.tileN);
  double steps = t.taps > 1 ? p.depth / p.channels / double(t.taps) *
                                  pieces(p.channels, t.tileK)
                            : pieces(p.depth, t.tileK);
  auto threads = double(t.threads()), results = double(t.tileM * t.tileN);
  auto partials = double(t.unitsK);
  auto lhsChunks = double(t.lhs().lines * t.lhs().chunksPerLine);
  auto rhsChunks = double(t.rhs().lines * t.rhs().chunksPerLine);
  double chunks = lhsChunks + rhsChunks;
  double windowShare = p.windowed ? pieces(lhsChunks, t.threads()) : 0;
  double share =
      pieces(lhsChunks, t.threads()) + pieces(rhsChunks, t.threads());
  // Chunks that go straight into fragments, and a thread's part of them.
  double directChunks = t.direct ? double(t.tileN * t.stepDepth()) / 8 : 0;
  double directShare = t.direct ? double(t.slices() * t.heldN()) : 0;

  // In a short walk, the driver spends on the epilogue what fetching would
  // take.
  double sums = results * partials / threads;
  double transient = std::max(steps > 1 ? 4 * share : 0,
                              steps <= 3 ? std::min(0.75 * sums, 48.0) : 0);
  double registers = 40 + sums + 4 * double(t.heldM() + t.heldN()) + transient;
  if (t.direct)
    registers += directShare * (steps > 1 ? 6 : 3) - 16;
  double allotted =
      std::min(std::ceil(registers / 8) * 8, kRegistersPerThread + 1);
  double resident = std::max(
      1.0, std::floor(std::min(
               {kRegisterFile / (allotted * threads),
                kResidentSharedBytes / double(t.sharedChunks() * 16 + 1024),
                kResidentThreads / threads})));

  double multiply = results * double(t.stepDepth()) /
                    (t.matrices ? kMatrixRate : kScalarRate);
  double reads =
      double(t.stepDepth() * (t.tileM * t.unitsN + t.tileN * t.unitsM)) /
      double(t.chunkElements());
  double lines = chunks / double(std::gcd(t.lhs().chunksPerLine, 8));
  double shared = reads * (t.matrices ? kMatrixRead : kScalarRead) +
                  chunks * kStage + lines * kLine;
  double spill = results * partials / double(t.spilledPerChunk()) * kSpill *
                 (t.spill ? 1 : 0.3);
  double issue =
      (share + directShare / 2) * kIssue + windowShare * kWindowIssue;
  double finish = results / threads * (1 + partials / 4);
  // A multiprocessor has four schedulers, each with its own arithmetic units.
  double warps = threads / std::max(double(target.subgroupSize), 32.0),
         schedulers = warps / std::ceil(warps / 4);
  double alone =
      kStartLatency +
      steps *
          (kStepLatency + kBarrierLatency * warps + kSharedLatency * shared +
           kMultiplyLatency * multiply / schedulers + kIssueLatency * issue) +
      kFinishLatency * finish;
  // With no other workgroup beside it, nothing hides its stores.
  if (t.direct && resident == 1)
    alone += results * kWrite;
  auto together = [&](double n) {
    return n == 0
               ? 0
               : softMaximum(
                     {alone, n * steps * multiply, n * (steps * shared + spill),
                      n * (steps * (chunks + directChunks) * kFetch +
                           results * kWrite),
                      n * warps / 4 * (steps * issue + finish * kFinish)});
  };

  double queued = pieces(workgroups, computeUnitsOf(target));
  double time = std::floor(queued / resident) * together(resident) +
                together(std::fmod(queued, resident));
  if (t.matrices && t.heldM() * t.heldN() > 16)
    time *= kCrowding;
  if (t.direct)
    time += queued * steps * (chunks + directChunks) * kFetchEnergy;
  // Near the limit, the driver finds a dozen registers by recomputing
  // addresses.
  bool spillsRegisters =
      registers > std::min(kRegistersPerThread, kRegisterFile / threads) + 12;
  return spillsRegisters ? time * 2 : time;
}

/// Whether a tiling is of the kind that the model was fitted to.
bool isPlausible(const Tiling &t, const Target &target) {
  int64_t mostFragments = !t.matrices ? 64 : t.isEmulated() ? 4 : 18;
  return t.threads() % 32 == 0 && t.threads() <= 512 &&
         t.heldM() * t.heldN() <= mostFragments &&
         std::max(t.heldM(), t.heldN()) <= 4 * std::min(t.heldM(), t.heldN()) &&
         (!t.direct ||
          (t.isEmulated() ? t.slices() * t.heldM() * t.heldN() <= mostFragments
                          : t.slices() * t.heldN() <= 18)) &&
         t.fits(target) && t.stageChunks() <= 20 * t.threads();
}

} // namespace

std::vector<Tiling> rankTilings(const Contraction &c, const Target &target,
                                size_t count) {
  auto most = [](const Dim &dim) {
    return double(std::max<int64_t>(dim.range().hi, 1));
  };
  Tiling t(c, target);

  Problem problem{
      most(c.batches),
      most(c.rows),
      most(t.slidingTaps > 1 ? c.withGapsBetweenLines().rows : c.rows),
      most(c.columns),
      most(c.depth()),
      most(c.reductionShape.back()),
      c.taps() > 1};

  // A right operand that the cache cannot hold would be read from memory again
  // by every wave of workgroups.
  constexpr double kLargeOperand = 1 << 23;
  t.band = problem.columns * problem.depth >= kLargeOperand ? 8 : 1;

  // The best few for each size of tile, so that tuning tries different ones.
  constexpr size_t kPerTile = 3;
  std::map<std::pair<int64_t, int64_t>, std::multimap<double, Tiling>> byTile;
  auto tryDepths = [&] {
    for (int64_t taps : std::set<int64_t>{1, t.slidingTaps})
      for (t.tileK = t.matrices ? 16 : 8; t.tileK <= 512; t.tileK *= 2)
        for (int64_t unitsK : {1, 2, 3, 4, 6, 8}) {
          t.taps = taps;
          t.unitsK = unitsK;
          t.spill = !t.direct || unitsK > 1;
          if (!isPlausible(t, target))
            continue;
          auto &best = byTile[{t.tileM, t.tileN}];
          best.emplace(estimate(t, problem, target), t);
          if (best.size() > kPerTile)
            best.erase(std::prev(best.end()));
        }
  };
  auto tryTiles = [&] {
    int64_t mostUnits = t.matrices ? 8 : 32;
    for (t.unitsM = 1; t.unitsM <= mostUnits; t.unitsM *= 2)
      for (t.unitsN = 1; t.unitsN <= mostUnits; t.unitsN *= 2)
        for (int64_t heldM : {1, 2, 3, 4, 6, 7, 8})
          for (int64_t heldN : {1, 2, 3, 4, 8}) {
            t.tileM = t.unitsM * heldM * t.fragmentM();
            t.tileN = t.unitsN * heldN * t.fragmentN();
            if (double(t.tileM) < 2 * problem.rowsWithGaps + 32 &&
                double(t.tileN) < 2 * problem.columns + 32)
              tryDepths();
          }
  };
  tryTiles();
  // A target's matrices may be too large for the problem or for shared memory.
  if (byTile.empty()) {
    t.matrices = t.direct = false;
    tryTiles();
  }

  std::multimap<double, Tiling> ranked;
  for (auto &[tile, best] : byTile)
    ranked.merge(best);
  std::vector<Tiling> tilings;
  for (auto [time, tiling] : ranked) {
    if (tilings.size() >= count)
      break;
    // The model cannot tell when a second stage pays. On an H200 staging ahead
    // gains about 5% in deep steps, and otherwise 15% at the most, or loses.
    bool isDirect = tiling.direct && !tiling.isEmulated();
    Tiling staged = tiling;
    staged.stages = 2;
    staged.ahead = isDirect;
    staged.unroll = isDirect ? 2 : 1;
    tilings.push_back(tiling);
    if (!staged.fits(target) || double(tiling.stepDepth()) >= problem.depth)
      continue;
    bool isBetter = isDirect && (tiling.slices() >= 6 || tiling.slices() <= 2);
    tilings.insert(tilings.end() - isBetter, staged);
    staged.unroll = 1;
    if (isDirect && tilings.size() < count / 4)
      tilings.push_back(staged);
    tiling.unroll = 2;
    if (isDirect && tilings.size() < count / 4)
      tilings.push_back(tiling);
  }
  return tilings;
}

} // namespace graphc::emit

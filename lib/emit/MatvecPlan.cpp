#include "lib/emit/MatvecPlan.h"

#include "dialects/graph/Packing.h"
#include "lib/emit/Contiguity.h"

#include <cmath>
#include <numeric>

namespace graphc::emit {
namespace {

/// With more vectors, arithmetic takes longer than memory, and tiles do better.
constexpr int64_t kMostVectors = 8;
/// Bounds on a thread's sums, and on the multiply-adds in a step's text.
constexpr int64_t kMostSums = 64, kMostProducts = 256;

// One multiprocessor of a large GPU, in clock cycles. Only the ratios matter.
/// Its share of the memory's bytes in a cycle, and the most it can take alone.
constexpr double kSharedRate = 13, kOwnRate = 48;
constexpr double kLoadLatency = 700, kFinishLatency = 400;
constexpr double kRegisterFile = 65536, kResidentThreads = 2048;
/// Threads whose instruction it issues in a cycle.
constexpr double kIssueRate = 128;

template <typename Plan, typename Visitor>
void forEachSize(Plan &plan, Visitor visit) {
  visit("threads", plan.threads);
  visit("depth_threads", plan.depthThreads);
  visit("vectors", plan.vectors);
  visit("lines", plan.lines);
  visit("chunk", plan.chunk);
  visit("unroll", plan.unroll);
}

double most(const Dim &extent) {
  return double(std::max<int64_t>(extent.range().hi, 1));
}

double pieces(double whole, int64_t piece) {
  return std::ceil(whole / double(piece));
}

/// The time of the busiest of memory, arithmetic, and a thread's own waits.
double estimate(const MatvecPlan &p, const Matvec &m, const Target &target) {
  double chunks = most(m.c.depth()) / double(p.chunk);
  double whole = std::floor(chunks / double(p.depthThreads * p.unroll));
  double taken = pieces(chunks, p.depthThreads);
  double steps = whole + (taken - whole * double(p.unroll));
  auto threads = double(p.threads), sums = double(p.vectors * p.lines);
  double chunkBytes = double(p.chunk * p.lines * m.bits) / 8;
  auto loadBytes = double((m.alongDepth ? p.chunk : p.lines) * m.bits) / 8;

  double decoding = m.bits <= 8 ? 4 : m.bits == 16 ? 1 : 0;
  double perChunk = double(p.chunk) * (sums + double(p.lines) * decoding +
                                       double(p.vectors) * 2) +
                    chunkBytes / loadBytes * 8;
  double partials = double(p.depthThreads) / double(p.shuffled(m, target));
  double instructions = taken * perChunk + 4 * sums + 60;

  double workgroups = most(m.c.batches) * pieces(most(m.vectors), p.vectors) *
                      pieces(most(m.lines), p.tileLines());
  double queued = pieces(workgroups, computeUnitsOf(target));
  double registers = 32 + sums + chunkBytes * double(p.unroll) / 4;
  double resident = std::max(
      1.0, std::floor(std::min(kRegisterFile / registers, kResidentThreads) /
                      threads));
  double waits =
      std::ceil(queued / resident) *
      (steps * kLoadLatency + kFinishLatency + 2 * instructions + 8 * partials);

  // Neighbouring threads read one run of bytes, and short runs waste sectors.
  double run = loadBytes * double(m.alongDepth ? p.depthThreads : p.teams());
  double bytes = double(p.teams()) * chunks * chunkBytes * (1 + 24 / run);
  double memory = bytes * std::max(queued / kOwnRate,
                                   workgroups / double(computeUnitsOf(target)) /
                                       kSharedRate);
  return std::hypot(waits, memory,
                    queued * threads * instructions / kIssueRate);
}

} // namespace

bool suitsMatvec(mlir::Operation *anchor) {
  Matvec m(Contraction::match(anchor).value());
  // Many short rows are better read as tiles.
  constexpr int64_t kShortestRow = 128;
  return m.vectors.range().hi <= kMostVectors && m.c.taps() == 1 &&
         (!m.swapped || m.c.depth().range().hi >= kShortestRow);
}

Matvec::Matvec(const Contraction &c)
    : c(c), swapped(!c.isConvolution() && c.rows.range().hi > kMostVectors &&
                    c.columns.range().hi < c.rows.range().hi),
      vectors(swapped ? c.columns : c.rows),
      lines(swapped ? c.rows : c.columns) {
  std::optional<graph::Packing> packing = graph::findPacking(matrix());
  bits =
      packing ? packing->bits : 8 * int64_t(byteSize(graph::dtypeOf(matrix())));
  if (c.isConvolution() || lines == 1)
    return;
  size_t last = graph::rankOf(c.result) - 1;
  alongDepth = trafficAlong(matrix(), swapped ? last : last - 1).contiguous >=
               trafficAlong(matrix(), swapped ? last - 1 : last).contiguous;
}

MatvecPlan MatvecPlan::fromConfig(const Config &config) {
  MatvecPlan plan;
  forEachSize(plan,
              [&](const char *key, int64_t &size) { size = config.at(key); });
  return plan;
}

Config MatvecPlan::toConfig() const {
  Config config;
  forEachSize(*this,
              [&](const char *key, int64_t size) { config[key] = size; });
  return config;
}

int64_t MatvecPlan::shuffled(const Matvec &problem,
                             const Target &target) const {
  int64_t subgroup = target.subgroupSize;
  if (subgroup == 0 || threads < subgroup)
    return 1;
  return problem.alongDepth ? std::min(depthThreads, subgroup)
                            : std::max<int64_t>(subgroup / teams(), 1);
}

bool MatvecPlan::fits(const Matvec &problem, const Target &target) const {
  bool sane = true;
  forEachSize(*this, [&](const char *, int64_t size) {
    sane = sane && size >= 1 && size <= 1024;
  });
  return sane && llvm::isPowerOf2_64(threads) &&
         llvm::isPowerOf2_64(depthThreads) && depthThreads <= threads &&
         threads <= target.maxWorkgroupSize && vectors * lines <= kMostSums &&
         chunk * unroll <= kMostProducts &&
         problem.c.depth().knownDivisor() % chunk == 0 &&
         sharedWords(problem, target) * 4 <= target.sharedMemoryBytes;
}

std::vector<MatvecPlan> rankMatvecPlans(const Matvec &m, const Target &target,
                                        size_t count) {
  // The best unrolling of each plan stands for all, so tuning sees variety.
  std::multimap<double, MatvecPlan> ranked;
  MatvecPlan p;
  p.vectors = std::clamp<int64_t>(m.vectors.range().hi, 1, kMostVectors);
  auto tryThreads = [&] {
    for (p.threads = 32; p.threads <= 512; p.threads *= 2)
      for (p.depthThreads = 1; p.depthThreads <= p.threads;
           p.depthThreads *= 2) {
        std::multimap<double, MatvecPlan> unrolled;
        for (int64_t unroll : {1, 2, 3, 4, 6, 8}) {
          p.unroll = unroll;
          if (p.vectors * p.lines * p.chunk * unroll <= kMostProducts &&
              p.fits(m, target))
            unrolled.emplace(estimate(p, m, target), p);
        }
        if (!unrolled.empty())
          ranked.insert(*unrolled.begin());
      }
  };
  int64_t perLoad = std::min<int64_t>(128 / m.bits, 32);
  int64_t longest =
      std::gcd(m.c.depth().knownDivisor(), m.alongDepth ? perLoad : int64_t(8));
  int64_t widest = m.alongDepth ? 8 : std::gcd(m.lines.knownDivisor(), perLoad);
  int64_t shortest = m.alongDepth ? std::max<int64_t>(longest / 2, 1) : 1;
  for (p.chunk = longest; p.chunk >= shortest; p.chunk /= 2)
    for (p.lines = widest; p.lines >= 1; p.lines /= 2)
      tryThreads();

  std::vector<MatvecPlan> plans;
  for (auto [time, plan] : ranked)
    if (plans.size() < count)
      plans.push_back(plan);
  return plans;
}

} // namespace graphc::emit

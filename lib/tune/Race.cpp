// A short heat times every candidate. The few that are near the best then run a
// longer final beside the default, in shuffled rounds, so that a drifting clock
// and the state that one kernel leaves for the next affect all alike. A winner
// whose result is wrong is struck out, and the final is run again without it.
#include "lib/tune/Race.h"

#include "lib/support/Match.h"

#include "llvm/ADT/STLExtras.h"

#include <atomic>
#include <cstring>
#include <random>
#include <thread>

using namespace graphc::runtime;

namespace graphc::tune {
namespace {

constexpr size_t kMostFinalists = 8;
/// How much slower than the best of the heat a finalist may be.
constexpr double kFinalistRatio = 1.25;
/// The best small kernels of an H200 differ by about 5%.
constexpr double kLeastGain = 0.015;
/// The device's time for a heat and for a final, which sets their rounds.
constexpr double kHeatMicroseconds = 10e3, kFinalMicroseconds = 30e3;

/// As floats the first is a NaN and the second a huge number, so an element
/// that a candidate leaves out shows even where the default computes a NaN.
constexpr uint8_t kDefaultPoison = 0xff, kCandidatePoison = 0x7b;

/// A time for each round, by rank.
using Samples = std::map<size_t, std::vector<double>>;

double median(std::vector<double> samples) {
  auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

/// By a margin in the median, and in two of every three rounds.
bool isMeasurablyFaster(const std::vector<double> &times,
                        const std::vector<double> &others) {
  size_t wins = 0;
  for (auto [time, other] : llvm::zip_equal(times, others))
    wins += time < other;
  return median(times) < median(others) * (1 - kLeastGain) &&
         3 * wins >= 2 * times.size();
}

/// Whether a comparison with `tensor` would say anything.
bool isMostlyFinite(const HostTensor &tensor) {
  constexpr int64_t kProbes = 1021;
  int64_t count = tensor.elementCount(), finite = 0;
  if (count == 0 || !isFloat(tensor.dtype()))
    return true;
  for (int64_t i = 0; i < kProbes; ++i)
    finite += std::isfinite(tensor.getFloat(i * count / kProbes));
  return 4 * finite >= kProbes;
}

/// Compares piece by piece, on all processors.
bool matches(const HostTensor &got, const HostTensor &want, double tolerance) {
  if (want.byteCount() == 0 ||
      std::memcmp(got.data(), want.data(), want.byteCount()) == 0)
    return true;
  if (!isFloat(want.dtype()))
    return false;
  int64_t count = want.elementCount();
  int64_t pieces = std::clamp<int64_t>(
      count >> 18, 1, std::max(1u, std::thread::hardware_concurrency()));
  auto piece = [&](const HostTensor &tensor, int64_t index) {
    int64_t start = count * index / pieces, end = count * (index + 1) / pieces;
    return HostTensor(tensor.dtype(), end - start,
                      tensor.data() + start * byteSize(tensor.dtype()),
                      nullptr);
  };
  std::atomic<bool> same = true;
  std::vector<std::jthread> threads;
  for (int64_t i = 0; i < pieces; ++i)
    threads.emplace_back([&, i] {
      if (!compare(piece(got, i), piece(want, i), tolerance).matches)
        same = false;
    });
  threads.clear();
  return same;
}

class Race {
public:
  Race(Rig &rig, const RaceRules &rules) : rig(rig), rules(rules) {}

  Result<Outcome> run() {
    GRAPHC_TRY(rig.fill(rules.extents, -1, 1));
    if (rules.warmUp)
      GRAPHC_TRY(rules.warmUp());
    GRAPHC_TRY(runHeat());
    while (true) {
      GRAPHC_TRY_VALUE(winner, runFinal());
      outcome.winner = winner;
      if (winner == 0)
        return outcome;
      GRAPHC_TRY_VALUE(checkable, prepareReference());
      if (!checkable) {
        outcome.winner = 0;
        return outcome;
      }
      GRAPHC_TRY_VALUE(right, isRight(winner));
      if (right)
        return outcome;
      outcome.byRank[winner].rejected = true;
    }
  }

private:
  double timeOf(size_t rank) const {
    return outcome.byRank.at(rank).microseconds;
  }

  /// An odd number, for the median.
  size_t roundsFor(llvm::ArrayRef<size_t> ranks, double microseconds,
                   double fewest, double most) const {
    double round = 1;
    for (size_t rank : ranks)
      round += timeOf(rank);
    return size_t(std::clamp(microseconds / round, fewest, most)) | 1;
  }

  Result<Samples> measure(std::vector<size_t> ranks, size_t rounds) {
    std::vector<size_t> order;
    for (size_t round = 0; round < rounds; ++round) {
      llvm::append_range(order, ranks);
      std::ranges::shuffle(ranks, random);
    }
    GRAPHC_TRY_VALUE(times, rig.time(order));
    Samples samples;
    for (auto [rank, time] : llvm::zip_equal(order, times))
      samples[rank].push_back(rules.editTime ? rules.editTime(rank, time)
                                             : time);
    for (const auto &[rank, series] : samples)
      outcome.byRank[rank] = {median(series), rounds};
    return samples;
  }

  /// A kernel's first run also loads it, so that only sets the rounds.
  Status runHeat() {
    GRAPHC_TRY(measure(rig.ranks(), 1).status());
    return measure(rig.ranks(), roundsFor(rig.ranks(), kHeatMicroseconds, 1, 5))
        .status();
  }

  /// The default comes first.
  std::vector<size_t> chooseFinalists() const {
    std::vector<size_t> others;
    double best = timeOf(0);
    for (const auto &[rank, timing] : llvm::drop_begin(outcome.byRank))
      if (!timing.rejected) {
        others.push_back(rank);
        best = std::min(best, timing.microseconds);
      }
    std::ranges::sort(others, {}, [&](size_t rank) { return timeOf(rank); });
    std::vector<size_t> finalists{0};
    for (size_t rank : others)
      if (finalists.size() <= kMostFinalists &&
          timeOf(rank) <= best * kFinalistRatio)
        finalists.push_back(rank);
    return finalists;
  }

  Result<size_t> runFinal() {
    std::vector<size_t> finalists = chooseFinalists();
    size_t winner = 0;
    if (finalists.size() == 1)
      return winner;
    GRAPHC_TRY_VALUE(
        samples,
        measure(finalists, roundsFor(finalists, kFinalMicroseconds, 5, 41)));
    for (size_t rank : finalists)
      if (timeOf(rank) < timeOf(winner) &&
          isMeasurablyFaster(samples[rank], samples[0]))
        winner = rank;
    return winner;
  }

  /// Signed inputs can leave nothing but NaNs or infinities, as after a root or
  /// an exponential. Small positive ones are tried then.
  Result<bool> prepareReference() {
    if (!reference.empty())
      return true;
    for (bool positive : {false, true}) {
      if (positive)
        GRAPHC_TRY(rig.fill(rules.extents, 1.0f / 256, 1.0f / 16));
      GRAPHC_TRY_VALUE(results, rig.resultsOf(0, kDefaultPoison));
      if (llvm::all_of(results, isMostlyFinite)) {
        reference = std::move(results);
        return true;
      }
    }
    return false;
  }

  Result<bool> isRight(size_t rank) {
    GRAPHC_TRY_VALUE(results, rig.resultsOf(rank, kCandidatePoison));
    for (auto [got, want] : llvm::zip_equal(results, reference))
      if (!matches(got, want, rules.tolerance))
        return false;
    return true;
  }

  Rig &rig;
  const RaceRules &rules;
  Outcome outcome;
  /// The default's results.
  std::vector<HostTensor> reference;
  std::mt19937 random;
};

} // namespace

Result<Outcome> race(Rig &rig, const RaceRules &rules) {
  return Race(rig, rules).run();
}

} // namespace graphc::tune

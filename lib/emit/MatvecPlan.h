// How the matrix-vector emitter divides a contraction among threads.
#pragma once

#include "lib/emit/Contraction.h"
#include "lib/emit/Emitter.h"

namespace graphc::emit {

/// A contraction as a few *vectors* that each meet every *line* of a matrix.
/// The vectors are its rows and the lines its columns, or the other way round.
struct Matvec {
  explicit Matvec(const Contraction &c);

  Index resultAt(const Dim &batch, const Dim &vector, const Dim &line) const {
    return swapped ? c.resultAt(batch, line, vector)
                   : c.resultAt(batch, vector, line);
  }
  mlir::Value matrix() const { return swapped ? c.lhs : c.rhs; }

  Contraction c;
  bool swapped;
  Dim vectors, lines;
  /// Whether the matrix is contiguous along the depth, or else across lines.
  bool alongDepth = true;
  /// What one element of the matrix takes in memory.
  int64_t bits;
};

/// A thread sums `vectors` x `lines` results over a part of the depth, and
/// `depthThreads` threads share those results. In a step, each takes `unroll`
/// chunks of `chunk` consecutive depths.
struct MatvecPlan {
  static MatvecPlan fromConfig(const Config &config);
  Config toConfig() const;
  bool fits(const Matvec &problem, const Target &target) const;

  /// The sets of threads in a workgroup that share no result.
  int64_t teams() const { return threads / depthThreads; }
  int64_t tileLines() const { return teams() * lines; }
  /// How many threads of a team merge their sums by shuffles.
  int64_t shuffled(const Matvec &problem, const Target &target) const;
  /// Shared memory holds the sums that are left after that.
  int64_t sharedWords(const Matvec &problem, const Target &target) const {
    return threads / shuffled(problem, target) * vectors * lines;
  }

  int64_t threads = 1, depthThreads = 1;
  int64_t vectors = 1, lines = 1, chunk = 1, unroll = 1;
};

/// At most `count` plans that fit the target, by rising estimated time.
std::vector<MatvecPlan> rankMatvecPlans(const Matvec &problem,
                                        const Target &target, size_t count);

} // namespace graphc::emit

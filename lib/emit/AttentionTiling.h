// How the attention emitter divides its work, and lays out shared memory.
#pragma once

#include "lib/emit/Emitter.h"
#include "lib/emit/Panels.h"

namespace graphc::emit {

/// A workgroup computes the results of `tileQ` queries, `tileK` keys a step.
/// The queries are dealt to `units`. A unit is a subgroup that multiplies
/// cooperative matrices, or a team of threads with four keys each.
struct AttentionTiling {
  /// The head sizes must be static.
  AttentionTiling(graph::AttentionOp op, const Target &target);

  Config toConfig() const;
  void apply(const Config &config);
  bool fits(const Target &target) const;

  int64_t fragmentM() const { return matrices ? matrixShape[0] : 1; }
  int64_t fragmentN() const { return matrices ? matrixShape[1] : tileK; }
  int64_t fragmentK() const { return matrices ? matrixShape[2] : 4; }
  /// Rows of fragments that one unit holds.
  int64_t held() const { return tileQ / (units * fragmentM()); }
  int64_t unitSize() const { return matrices ? subgroupSize : tileK / 4; }
  int64_t threads() const { return parts * units * unitSize(); }
  int64_t partKeys() const { return tileK / parts; }
  /// The head sizes, padded to whole fragments.
  int64_t depth() const { return llvm::alignTo(keySize, fragmentK()); }
  int64_t width() const { return llvm::alignTo(valueSize, fragmentN()); }

  /// Matrices are staged as f16, and everything else as f32.
  DType stagedType() const { return matrices ? DType::F16 : DType::F32; }
  int64_t chunkElements() const { return matrices ? 8 : 4; }

  /// Subgroups keep their queries in registers, so the stages reuse the space.
  Panel queries() const { return {0, tileQ, depth() / chunkElements()}; }
  /// The first stage. The second lies `stageChunks` further.
  Panel keys() const {
    return {matrices ? 0 : queries().end(), tileK, depth() / chunkElements()};
  }
  Panel values() const {
    return {keys().end(), tileK, width() / chunkElements()};
  }
  /// As f32. It has one row if all queries share it, and none without a mask.
  Panel mask() const {
    return {values().end(), maskPerQuery ? tileQ : hasMask, tileK / 4};
  }
  int64_t stageChunks() const { return mask().end() - keys().start; }
  /// The exponentials of a step's scores.
  Panel weights() const {
    return {keys().start + stages * stageChunks(), fragments ? 0 : tileQ,
            std::max(tileK / chunkElements(), fragmentN() / 4)};
  }
  /// A subgroup's 0, 1, 2... as f32, or a chunk of maxima from each thread.
  Panel scratch() const {
    return matrices ? Panel{std::max({weights().end(), queries().end(),
                                      results().end()}),
                            1, std::max(fragmentM(), fragmentN()) / 4}
                    : Panel{weights().end(), units, unitSize()};
  }
  /// Written when all else is dead.
  Panel results() const { return {0, tileQ, width() / chunkElements()}; }
  /// A row for each thread beyond the first part: its sums, and for each row of
  /// fragments at most 8 totals and peaks.
  Panel states() const {
    return {results().end(), (parts - 1) * units * unitSize(),
            held() * (width() * fragmentM() / unitSize() + 16) / 4};
  }
  int64_t sharedChunks() const {
    return std::max(scratch().end(), states().end());
  }

  Dims batchShape;
  Dim queryCount, keyCount;
  int64_t keySize, valueSize;
  bool hasMask, maskPerQuery;

  int64_t tileQ = 0, tileK = 0, units = 1;
  /// So many sets of units share each step's keys, and merge their states at
  /// the end. More than one needs `fragments`.
  int64_t parts = 1;
  /// With two, a step is staged while the one before is still being read.
  int64_t stages = 1;
  bool matrices;
  /// Whether the kernel relies on the layout of the matrices.
  bool fragments;

private:
  bool matricesPossible, fragmentsPossible;
  int64_t matrixShape[3], subgroupSize;
};

/// The tilings that fit the target, the most promising first.
std::vector<AttentionTiling> rankTilings(AttentionTiling problem,
                                         const Target &target);

} // namespace graphc::emit

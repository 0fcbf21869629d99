// How the kernels of attention's backward pass divide their work, and lay out
// shared memory.
#pragma once

#include "dialects/graph/GradientOps.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Panels.h"

namespace graphc::emit {

/// A workgroup *owns* `tileOwn` rows of its result, which are queries or keys,
/// and walks the *other* kind, `tileStep` rows a step. The own rows are dealt
/// to `units`: subgroups that multiply cooperative matrices, or teams of
/// threads whose fragments are single elements.
struct BackwardTiling {
  /// The queries with their cotangents, or the keys with their values.
  struct Side {
    mlir::Value scored, valued;
    Dim count;
  };
  /// The rows of `queryNumbers()`. Nothing beyond `LastSeen` is seen.
  enum Number : int64_t { LastSeen, Peak, LogTotal, Delta };

  /// The head sizes must be static.
  BackwardTiling(mlir::Operation *op, const Target &target);

  Config toConfig() const;
  void apply(const Config &config);
  bool fits(const Target &target) const;

  bool ownsQueries() const {
    return !of || of == graph::AttentionOperand::Query;
  }
  /// Whether it needs the gradient of the scores, rather than their weights.
  bool needsSlopes() const {
    return of && of != graph::AttentionOperand::Value;
  }
  const Side &own() const { return ownsQueries() ? queries : keys; }
  const Side &other() const { return ownsQueries() ? keys : queries; }

  int64_t fragmentM() const { return matrices ? matrixShape[0] : 1; }
  /// For a team, as many columns as it has threads.
  int64_t fragmentN() const { return matrices ? matrixShape[1] : teamSize(); }
  int64_t fragmentK() const { return matrices ? matrixShape[2] : 4; }
  /// Rows and columns of fragments that one unit holds of a step's scores.
  int64_t held() const { return tileOwn / (units * fragmentM()); }
  int64_t across() const { return tileStep / fragmentN(); }
  int64_t unitSize() const { return matrices ? subgroupSize : teamSize(); }
  int64_t threads() const { return units * unitSize(); }
  /// A head size, padded to what the units multiply at once.
  int64_t padded(int64_t size) const {
    return llvm::alignTo(size, matrices ? std::max(fragmentN(), fragmentK())
                                        : 4 * teamSize());
  }

  DType stagedType() const { return matrices ? DType::F16 : DType::F32; }
  int64_t chunkElements() const { return matrices ? 8 : 4; }

  Panel ownScored() const { return rowsOf(0, tileOwn, keySize); }
  Panel ownValued() const {
    return rowsOf(ownScored().end(), needsSlopes() ? tileOwn : 0, valueSize);
  }
  Panel otherScored() const {
    return rowsOf(ownValued().end(), tileStep, keySize);
  }
  Panel otherValued() const {
    return rowsOf(otherScored().end(), of ? tileStep : 0, valueSize);
  }
  /// What the weights are multiplied with.
  Panel summed() const { return needsSlopes() ? otherScored() : otherValued(); }
  /// The next three are f32. A mask has one row if all queries share it.
  Panel queryNumbers() const {
    return {otherValued().end(), of ? 4 : 1, chunksFor(tileOf(true))};
  }
  Panel keyPositions() const {
    return {queryNumbers().end(), 1, chunksFor(tileOf(false))};
  }
  Panel maskTile() const {
    return {keyPositions().end(), maskPerQuery ? tileOf(true) : bool(mask),
            chunksFor(tileOf(false))};
  }
  Panel weights() const {
    return {maskTile().end(), of ? tileOwn : 0, tileStep / chunkElements()};
  }
  /// Written when all else is dead. For the statistics, a row holds the peaks
  /// of a fragment's columns and then their totals, as f32.
  Panel results() const {
    return {0, tileOwn,
            of ? summed().chunksPerRow : 2 * chunksFor(fragmentN())};
  }
  int64_t sharedChunks() const {
    return std::max(weights().end(), results().end());
  }
  int64_t tileOf(bool isQueries) const {
    return isQueries == ownsQueries() ? tileOwn : tileStep;
  }

  /// Nothing for the statistics, which have no `valued` operands either.
  std::optional<graph::AttentionOperand> of;
  Side queries, keys;
  mlir::Value mask, statistics, delta, result;
  double scale;
  std::optional<Dim> causal;
  Dims batchShape;
  int64_t keySize, valueSize = 0;
  bool maskPerQuery;

  int64_t tileOwn = 0, tileStep = 0, units = 1;
  bool matrices;

private:
  int64_t teamSize() const { return std::max<int64_t>(tileStep / 2, 1); }
  static int64_t chunksFor(int64_t floats) { return (floats + 3) / 4; }
  Panel rowsOf(int64_t start, int64_t rows, int64_t size) const {
    return {start, rows, padded(size) / chunkElements()};
  }

  bool matricesPossible;
  int64_t matrixShape[3], subgroupSize;
};

/// The tilings that fit the target, the most promising first.
std::vector<BackwardTiling> rankTilings(BackwardTiling problem,
                                        const Target &target);

} // namespace graphc::emit

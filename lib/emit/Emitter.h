// Kernel generators. Each turns one kind of fusion into a kernel.
#pragma once

#include "dialects/graph/GraphOps.h"

#include <map>

namespace graphc::emit {

class Evaluator;

/// An emitter's choices, by name. A fusion's `config` overrides any of them.
using Config = std::map<std::string, int64_t, std::less<>>;

class Emitter {
public:
  virtual ~Emitter() = default;

  /// What a fusion's `emitter` attribute calls it.
  virtual llvm::StringLiteral name() const = 0;
  /// Whether it can generate a fusion around `anchor`; null stands for none.
  virtual bool supports(mlir::Operation *anchor) const = 0;
  /// Configs worth trying, the most promising first. There is at least one.
  virtual std::vector<Config> candidates(graph::FusionOp fusion,
                                         const Target &target) const = 0;
  /// Fails with a diagnostic if `config` does not suit the fusion or target.
  virtual mlir::LogicalResult emit(Evaluator &evaluator,
                                   const Config &config) const = 0;

  Config defaultConfig(graph::FusionOp fusion, const Target &target) const {
    return candidates(fusion, target).front();
  }
};

/// Elementwise work, data movement, pools and direct contractions.
const Emitter &loopEmitter();
/// Reductions over one set of axes, with the work between and after them.
const Emitter &rowEmitter();
/// Contractions, in tiles that are staged through shared memory.
const Emitter &tiledEmitter();
/// Contractions with few rows or few columns, which only stream a matrix.
const Emitter &matvecEmitter();
/// Whether it should beat tiles on `anchor`, a contraction.
bool suitsMatvec(mlir::Operation *anchor);
/// One attention that `canFuseAttention`, with the work before and after it.
const Emitter &attentionEmitter();
bool canFuseAttention(graph::AttentionOp op, const Target &target);
/// One scan, with the work before and after it.
const Emitter &scanEmitter();
/// One ascending sort of i32 or i64 keys, in runs up to `longestSortRun`.
const Emitter &sortEmitter();
int64_t longestSortRun(DType keys, const Target &target);

/// Null if there is none of that name.
const Emitter *findEmitter(llvm::StringRef name);
/// The one expected to be fastest for `anchor`, which may be null.
const Emitter &chooseEmitter(mlir::Operation *anchor);

/// Whether `op` gives a kernel its structure, so that it cannot be recomputed
/// inside another.
bool isAnchor(mlir::Operation *op);
/// The first anchor in the fusion, or null.
mlir::Operation *anchorOf(graph::FusionOp fusion);

/// The multiprocessors to plan for.
inline int64_t computeUnitsOf(const Target &target) {
  // A mid-range GPU, when the target does not say.
  return target.computeUnits ? target.computeUnits : 32;
}

} // namespace graphc::emit

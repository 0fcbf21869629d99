// Which ops run in which kernel.
//
// Planning has two sweeps. Forwards, each anchor absorbs the consumers that can
// run in its epilogue; those ops run exactly once. Backwards, each remaining op
// is either recomputed inside every kernel that reads it, or stored by a loop
// kernel of its own.
#pragma once

#include "dialects/graph/GraphOps.h"

#include "llvm/ADT/SetVector.h"

namespace graphc::fusion {

struct Group {
  /// Null for a group that only loops over its results.
  mlir::Operation *anchor = nullptr;
  /// The ops that run in this kernel and in no other.
  llvm::SmallVector<mlir::Operation *> owned;
  /// Why its results are stored.
  llvm::SetVector<llvm::StringRef> cuts;
};

/// An op that no group owns is recomputed wherever it is read.
struct Plan {
  std::vector<Group> groups;
  llvm::DenseMap<mlir::Operation *, size_t> owner;

  size_t open(mlir::Operation *anchor);
  void assign(mlir::Operation *op, size_t group);
  std::optional<size_t> groupOf(mlir::Value value) const;
  /// Whether `value` is in memory for the kernels that read it.
  bool isStored(mlir::Value value) const;
};

/// Whether fusion places `op`. Weights, guards and finished fusions stay out.
bool isFusible(mlir::Operation *op);
bool isReturned(mlir::Value value);
double maxBytes(mlir::Value value);

/// The forward sweep. Without `merge`, anchors stay alone.
void absorbConsumers(mlir::Block &program, Plan &plan, bool merge);
/// The backward sweep.
void placeProducers(mlir::Block &program, Plan &plan, bool merge);
/// Rewrites the program into one `graph.fusion` for each group.
void outline(mlir::Block &program, const Plan &plan);

} // namespace graphc::fusion

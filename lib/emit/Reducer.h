// How a reduction starts, takes an element, and merges partial results.
#pragma once

#include "dialects/graph/GraphOps.h"
#include "lib/emit/KernelBuilder.h"

namespace graphc::emit {

/// A state is the running value and, for `arg_reduce`, its position.
class Reducer {
public:
  Reducer(KernelBuilder &k, graph::ReduceKind kind, DType dtype);
  /// `op` is a `reduce` or an `arg_reduce`.
  static Reducer of(KernelBuilder &k, mlir::Operation *op);

  Registers start() const;
  /// Leaves `state` as it is where `mask` is false.
  Registers add(mlir::ValueRange state, mlir::Value element,
                const Dim &position, mlir::Value mask) const;
  /// Gives the same bits for either order of its arguments.
  Registers merge(mlir::ValueRange a, mlir::ValueRange b) const;
  /// The result, given how many elements went in.
  mlir::Value finish(mlir::ValueRange state, const Dim &count) const;
  mlir::Value divide(mlir::Value sum, const Dim &count) const;

  /// A state as i32 words and back, to hand it to another thread.
  Registers toWords(mlir::ValueRange state) const;
  Registers fromWords(mlir::ValueRange words) const;

private:
  mlir::Value beats(mlir::ValueRange a, mlir::ValueRange b) const;

  KernelBuilder &k;
  graph::ReduceKind kind;
  DType dtype;
  bool findsPosition = false, lastWins = false;
};

/// The axes of a `reduce` or an `arg_reduce`; nothing for another op.
std::optional<llvm::SmallVector<int64_t>> reducedAxes(mlir::Operation *op);

} // namespace graphc::emit

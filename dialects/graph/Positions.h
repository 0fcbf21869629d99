// Finds the integers that depend only on where they lie in their tensor, such
// as an iota and arithmetic on it.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// Remembers values, so it must not outlive a rewrite.
class Positions {
public:
  /// The element at `index` as an expression of that index. A bool has one only
  /// if it is the same everywhere.
  std::optional<Dim> at(mlir::Value value, llvm::ArrayRef<Dim> index);

private:
  std::optional<Dim> compute(mlir::Operation *op, llvm::ArrayRef<Dim> index);
  std::optional<Dim> ofElementwise(mlir::Operation *op,
                                   llvm::ArrayRef<Dim> index);
  std::optional<Dim> ofConcat(ConcatOp op, llvm::ArrayRef<Dim> index);
  std::optional<Dim> ofGather(GatherOp op, llvm::ArrayRef<Dim> index);

  /// In terms of each value's `genericIndex`.
  llvm::DenseMap<mlir::Value, std::optional<Dim>> formulas;
};

} // namespace graphc::graph

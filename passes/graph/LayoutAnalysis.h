// Chooses the order in which each tensor's axes are stored.
#pragma once

#include "passes/graph/Permutation.h"

#include "mlir/IR/Block.h"

namespace graphc::graph {

/// How one op changes. In a layout, stored axis `i` is the program's axis
/// `layout[i]`.
struct LayoutChange {
  mlir::Operation *op;
  /// The transpose that each operand needs first; empty for none.
  llvm::SmallVector<Permutation, 2> conversions;
  /// The layouts of the first operand, once converted, and of the result. They
  /// are empty if the op keeps the program's own.
  Permutation input, result;
};

/// One change for each op of `block`, in order.
std::vector<LayoutChange> analyzeLayouts(mlir::Block &block);

} // namespace graphc::graph

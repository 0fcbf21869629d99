// From a `Kernel` instruction to `graph.shader`.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::trace {

/// Returns the op's first result, by which the others are found.
mlir::Value lowerKernel(graph::GraphBuilder &g,
                        llvm::ArrayRef<int64_t> attributes,
                        llvm::ArrayRef<mlir::Value> operands,
                        llvm::ArrayRef<Dim> extents);

} // namespace graphc::trace

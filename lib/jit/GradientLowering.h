// Turns the trace's marks for gradients into graph ops.
#pragma once

#include "dialects/graph/GraphBuilder.h"
#include "lib/jit/Tape.h"

namespace graphc::trace {

/// For an instruction of `Op::Gradient`. One with several results gives its
/// first.
mlir::Value lowerMark(graph::GraphBuilder &g, const Instruction &instruction,
                      llvm::ArrayRef<mlir::Value> in,
                      llvm::ArrayRef<Dim> extents);

} // namespace graphc::trace

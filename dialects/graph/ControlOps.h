// The graph ops that set symbols and decide what runs.
#pragma once

#include "dialects/graph/GraphDialect.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringSet.h"

#define GET_OP_CLASSES
#include "dialects/graph/ControlOps.h.inc"

namespace graphc::graph {

inline bool isControlOp(mlir::Operation *op) {
  return mlir::isa<BindOp, IfOp, LoopOp>(op);
}

bool hasControlFlow(mlir::Block &block);

/// The names of the symbols that `root` and the ops inside it set.
llvm::StringSet<> symbolsSetBy(mlir::Operation *root);

bool mentionsAny(llvm::ArrayRef<Dim> dims, const llvm::StringSet<> &symbols);

} // namespace graphc::graph

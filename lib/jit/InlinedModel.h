// An ONNX model as a part of the traced program, which gradients go through.
#pragma once

#include "dialects/graph/GraphBuilder.h"
#include "lib/jit/Tape.h"

namespace graphc::trace {

/// Imports the models of one tape.
class ModelInliner {
public:
  explicit ModelInliner(const Tape &tape) : tape(tape) {}

  /// For an instruction of `Mark::Model`. All outputs of a call share an
  /// import.
  mlir::Value lower(graph::GraphBuilder &g, llvm::ArrayRef<int64_t> attributes,
                    llvm::ArrayRef<mlir::Value> operands);

private:
  struct Call {
    const Routine *model;
    llvm::SmallVector<mlir::Value> operands, outputs;
  };

  const Tape &tape;
  std::vector<Call> calls;
};

} // namespace graphc::trace

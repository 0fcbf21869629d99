// Operations that are one node of the trace, and are lowered by the code that
// the ONNX importer uses. It works on symbolic extents, so none is guessed.
#pragma once

#include "dialects/graph/GraphBuilder.h"
#include "lib/jit/Tape.h"

namespace graphc::trace {

/// The kinds of `Op::Composite`, with their attributes.
enum class Composite : uint8_t {
  Attention,    ///< The scale's bits, and whether it is causal.
  Einsum,       ///< The characters of the equation.
  GridSample,   ///< The fields of `GridSampleOptions`.
  TopK,         ///< The axis and `largest`. Its one extent is `k`.
  PutAlongAxis, ///< The `ScatterKind` and the axis.
  TakeAt,
  PutAt, ///< The `ScatterKind`.
};

const char *nameOf(Composite composite);

/// Null after a diagnostic.
mlir::Value lowerComposite(graph::GraphBuilder &b,
                           const Instruction &instruction,
                           llvm::ArrayRef<mlir::Value> operands,
                           llvm::ArrayRef<Dim> extents);

} // namespace graphc::trace

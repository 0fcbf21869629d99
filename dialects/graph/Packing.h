// Recognises quantised tensors, which are no ops of their own but this form:
//
//   fields = reshape(concat(bytes & 15, bytes >> 4))      under 8 bits only
//   values = (cast(fields) - broadcast(zero)) * broadcast(scale)
//
// Views and casts may lie between the steps. Passes that know the form leave
// the bytes in memory, and the arithmetic to the kernels that read the values.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

struct Packing {
  /// An i8 or u8 tensor.
  mlir::Value bytes;
  /// Of one element.
  int64_t bits = 8;
  /// The factor, if there is exactly one.
  mlir::Value scale;

  bool isConstant() const { return bytes.getDefiningOp<ConstantOp>(); }
};

/// How `value` is stored, if it is that form or a step on the way to it.
std::optional<Packing> findPacking(mlir::Value value);

/// Whether `op` is a first step: it widens bytes, or takes a field from them.
bool startsUnpacking(mlir::Operation *op);

} // namespace graphc::graph

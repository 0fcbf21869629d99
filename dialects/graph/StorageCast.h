// Casts that only choose how a value is stored.
//
// A cast that the user wrote must round. One that the compiler adds, from f32
// to a 16-bit float, need round only if its result goes to memory. Losing the
// mark is safe: the cast then always rounds.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

inline constexpr llvm::StringLiteral kStorageCastAttr = "graph.for_storage";

inline mlir::Value castForStorage(GraphBuilder &g, mlir::Value input,
                                  DType dtype) {
  mlir::Value result = g.cast(input, dtype);
  if (result && dtypeOf(input) == DType::F32 &&
      (dtype == DType::F16 || dtype == DType::BF16))
    result.getDefiningOp()->setAttr(kStorageCastAttr, g.builder.getUnitAttr());
  return result;
}

inline bool isStorageCast(CastOp op) {
  return op->hasAttr(kStorageCastAttr) &&
         dtypeOf(op.getInput()) == DType::F32 &&
         isFloat(dtypeOf(op.getResult())) &&
         byteSize(dtypeOf(op.getResult())) == 2;
}

} // namespace graphc::graph

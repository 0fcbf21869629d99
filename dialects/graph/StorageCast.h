// Casts that only choose how a value is stored.
//
// A cast that the user wrote must round. One that the compiler adds, between
// f32 and a 16-bit float, need round only if its result goes to memory. Losing
// the mark is safe: the cast then always rounds.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

inline constexpr llvm::StringLiteral kStorageCastAttr = "graph.for_storage";

inline bool isShortFloat(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16;
}

inline bool onlyChangesStorage(DType from, DType to) {
  return (from == DType::F32 && isShortFloat(to)) ||
         (isShortFloat(from) && to == DType::F32);
}

inline mlir::Value castForStorage(GraphBuilder &g, mlir::Value input,
                                  DType dtype) {
  mlir::Value result = g.cast(input, dtype);
  if (result && onlyChangesStorage(dtypeOf(input), dtype))
    result.getDefiningOp()->setAttr(kStorageCastAttr, g.builder.getUnitAttr());
  return result;
}

inline bool isStorageCast(mlir::Operation *op) {
  return llvm::isa<CastOp>(op) && op->hasAttr(kStorageCastAttr) &&
         onlyChangesStorage(dtypeOf(op->getOperand(0)),
                            dtypeOf(op->getResult(0)));
}

} // namespace graphc::graph

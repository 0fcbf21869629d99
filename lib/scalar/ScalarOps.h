// The elementwise semantics of the graph dialect, on one element in registers.
//
// A register holds a bool as i1, an integer of up to 32 bits as i32 (sign- or
// zero-extended), a 64-bit one as i64, and f16, bf16 and f32 as f32.
#pragma once

#include "dialects/graph/GraphDialect.h"

#include "mlir/IR/Builders.h"

namespace graphc::scalar {

using Builder = mlir::ImplicitLocOpBuilder;

mlir::Type getRegisterType(Builder &b, DType dtype);

/// The element whose stored bytes, zero-extended, are `bits`.
mlir::Value emitConstant(Builder &b, DType dtype, uint64_t bits);

/// Whether a kernel can compute `kind` on `dtype`: f64 lacks transcendentals.
bool supports(graph::UnaryKind kind, DType dtype);
bool supports(graph::BinaryKind kind, DType dtype);

mlir::Value emitUnary(Builder &b, graph::UnaryKind kind, DType dtype,
                      mlir::Value input);
mlir::Value emitBinary(Builder &b, graph::BinaryKind kind, DType dtype,
                       mlir::Value lhs, mlir::Value rhs);
mlir::Value emitCompare(Builder &b, graph::CompareKind kind, DType dtype,
                        mlir::Value lhs, mlir::Value rhs);
mlir::Value emitCast(Builder &b, DType from, DType to, mlir::Value input);

/// The elements stored in consecutive i32 `words`.
llvm::SmallVector<mlir::Value> unpack(Builder &b, DType dtype,
                                      mlir::ValueRange words);
/// The words that store `elements`; the unused bits of the last are zero.
/// Elements that `unpack` made are traced back to their word, also through
/// selects, so moving data costs no conversion.
llvm::SmallVector<mlir::Value> pack(Builder &b, DType dtype,
                                    mlir::ValueRange elements);

} // namespace graphc::scalar

// The graph dialect without its ops: attributes, enums and tensor types.
#pragma once

#include "graphc/dtype.hpp"
#include "lib/support/IndexMap.h"
#include "runtime/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "dialects/graph/GraphDialect.h.inc"
#include "dialects/graph/GraphEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/graph/GraphAttrs.h.inc"

namespace graphc::graph {

/// The string attribute that names a program's argument or result.
inline constexpr llvm::StringLiteral kNameAttr = "graph.name";

/// Whether `type` is a ranked tensor of a DType with an expression for each
/// `?`.
bool isGraphTensor(mlir::Type type);

mlir::Type getElementType(mlir::MLIRContext *context, DType dtype);
mlir::RankedTensorType getTensorType(mlir::MLIRContext *context,
                                     llvm::ArrayRef<Dim> shape, DType dtype);

/// Takes a graph tensor type or its element type.
DType dtypeOf(mlir::Type type);
Dims shapeOf(mlir::Type type);
inline DType dtypeOf(mlir::Value value) { return dtypeOf(value.getType()); }
inline Dims shapeOf(mlir::Value value) { return shapeOf(value.getType()); }
int64_t rankOf(mlir::Value value);

/// The target of the module around `op`. It is the dictionary `graph.target`,
/// in which a missing field has the portable target's value.
Target getTarget(mlir::Operation *op);
void setTarget(mlir::ModuleOp module, const Target &target);

} // namespace graphc::graph

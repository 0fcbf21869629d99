// Takes apart the arithmetic that exporters spell composites in.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// The operand of the unary op of that kind that gives `value`, or null.
mlir::Value operandOf(UnaryKind kind, mlir::Value value);

/// The operands of the binary op of that kind that gives `value`: none, or one
/// pair, or both orders for `add`, `mul` and `and`.
llvm::SmallVector<std::pair<mlir::Value, mlir::Value>, 2>
operandsOf(BinaryKind kind, mlir::Value value);

struct Scaled {
  mlir::Value value;
  double factor = 1;
};

/// Undoes one product with, or division by, a number that is finite and not
/// zero. Any other value has the factor 1.
Scaled withoutFactor(mlir::Value value);

mlir::Value beforeBroadcast(mlir::Value value);

} // namespace graphc::graph

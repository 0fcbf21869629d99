// What running an op on the interpreter would cost, asked before a frontend or
// a pass runs one that a file chose.
#pragma once

#include "mlir/IR/Operation.h"

namespace graphc::reference {

/// Roughly the elements that are stored plus the multiply-adds, for a graph op
/// with one result and static shapes.
double workOf(mlir::Operation *op);

} // namespace graphc::reference

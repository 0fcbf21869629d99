// What passes ask about constant operands.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// The constant of which `value` is a view, through any number of views.
ConstantOp sourceConstant(mlir::Value value);

/// The number that every element of a small float constant's view equals.
std::optional<double> splatValue(mlir::Value value);

/// The greatest magnitude among the finite elements of a float constant.
double largestMagnitude(ConstantOp constant);

/// The order that transposes each matrix of a tensor of `rank`.
llvm::SmallVector<int64_t> swapLastTwo(int64_t rank);

/// Whether `value` transposes each matrix of its operand: the form in which a
/// matmul's weights are packed.
bool isMatrixTranspose(mlir::Value value);

} // namespace graphc::graph

// What passes ask about constant operands.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

inline constexpr double kLargestHalf = 65504, kSmallestNormalHalf = 0x1p-14;
/// Arithmetic with a constant may cost an activation 8 of f16's 30 binades.
inline constexpr double kLargestOperand = 0x1p8, kSmallestFactor = 0x1p-8;

/// The constant of which `value` is a view, through any number of views.
ConstantOp sourceConstant(mlir::Value value);

/// The number that every element of a small float constant's view equals.
std::optional<double> splatValue(mlir::Value value);

/// The greatest magnitude among the finite elements of a float constant.
double largestMagnitude(ConstantOp constant);

/// Whether every element of a float constant passes.
bool allElements(ConstantOp constant, llvm::function_ref<bool(double)> passes);

/// Asks each constant a question once, since many ops may share a large one.
template <typename Answer>
class ConstantCache {
public:
  explicit ConstantCache(Answer (*ask)(ConstantOp)) : ask(ask) {}

  /// The answer of the constant of which `value` is a view, if it is one.
  std::optional<Answer> of(mlir::Value value) const {
    ConstantOp constant = sourceConstant(value);
    if (!constant)
      return std::nullopt;
    auto [entry, isNew] = answers.try_emplace(constant);
    if (isNew)
      entry->second = ask(constant);
    return entry->second;
  }

private:
  Answer (*ask)(ConstantOp);
  mutable llvm::DenseMap<mlir::Operation *, Answer> answers;
};

/// The order in which the kernel behind `use` wants the axes of a constant
/// operand stored; empty if as they are. The operand is then written as a
/// transpose of the stored constant, which folding leaves alone.
llvm::SmallVector<int64_t> packedOrder(mlir::OpOperand &use);

/// Whether `use` has that form.
bool isPacked(mlir::OpOperand &use);

/// Asks that `value` be in memory as it is, as a constant or from a kernel, and
/// that views of it stay views.
void markStored(mlir::Value value);
bool isMarkedStored(mlir::Value value);

} // namespace graphc::graph

#include "passes/graph/Sensitivity.h"

#include "passes/graph/Constants.h"
#include "passes/graph/Matching.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {
namespace {

using Test = function_ref<bool(Operation *)>;

/// The ops whose floats reach a sink, and pass no barrier on the way.
OpSet findSources(Block &block, Test isSink, Test isBarrier = isContraction) {
  OpSet sources;
  for (Operation &op : llvm::reverse(block))
    if (isSink(&op) || (sources.contains(&op) && !isBarrier(&op)))
      for (Value operand : op.getOperands())
        if (operand.getDefiningOp() && isGraphTensor(operand.getType()) &&
            isFloat(dtypeOf(operand)))
          sources.insert(operand.getDefiningOp());
  return sources;
}

bool isUnary(Operation *op, ArrayRef<UnaryKind> kinds) {
  auto unary = dyn_cast<UnaryOp>(op);
  return unary && llvm::is_contained(kinds, unary.getKind());
}

bool isBinary(Operation *op, BinaryKind kind) {
  auto binary = dyn_cast<BinaryOp>(op);
  return binary && binary.getKind() == kind;
}

bool makesWholeNumbers(Operation *op) {
  using enum UnaryKind;
  auto cast = dyn_cast<CastOp>(op);
  return isUnary(op, {Floor, Ceil, Round, Trunc}) ||
         isa<BitcastOp, SortOp>(op) ||
         (cast && isInteger(dtypeOf(cast.getTo())));
}

bool takesAngles(Operation *op) {
  return isUnary(op, {UnaryKind::Sin, UnaryKind::Cos, UnaryKind::Tan});
}

bool takesLogarithms(Operation *op) { return isUnary(op, UnaryKind::Log); }

bool takesPowers(Operation *op) {
  return isBinary(op, BinaryKind::Pow) ||
         (isBinary(op, BinaryKind::Mul) &&
          op->getOperand(0) == op->getOperand(1));
}

/// Whether `op` can use values far outside the range of f16.
bool takesAnyRange(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return isa<func::ReturnOp>(op) ||
         (reduce && reduce.getKind() == ReduceKind::Sum) ||
         (isBinary(op, BinaryKind::Div) && !sourceConstant(op->getOperand(1)));
}

/// Whether the elements are multiples of 2^-16, by which bytes sum exactly.
bool isFixedPoint(ConstantOp constant) {
  return allElements(
      constant, [](double x) { return x * 0x1p16 == std::floor(x * 0x1p16); });
}

/// A learnt layer has weights of both signs.
bool isFilterbank(ConstantOp constant) {
  return allElements(constant, [](double x) { return x >= 0; });
}

/// Whether `op` is a contraction with a constant of that kind.
bool hasWeights(Operation *op, const ConstantCache<bool> &kind) {
  return isa<ConvOp, ConvTransposeOp, MatmulOp>(op) &&
         llvm::any_of(op->getOperands(),
                      [&](Value x) { return kind.of(x).value_or(false); });
}

/// Whether each result sums as few terms as a point has coordinates.
bool transformsCoordinates(Operation *op) {
  constexpr int64_t kMostCoordinates = 4;
  Dims filter = shapeOf(op->getOperand(1));
  Dim terms = isa<ConvOp, ConvTransposeOp>(op)
                  ? product(ArrayRef(filter).drop_front())
                  : shapeOf(op->getOperand(0)).back();
  return provablyLessEqual(terms, kMostCoordinates);
}

bool multipliesData(Operation *op) {
  auto isGateOrConstant = [](Value x) {
    return operandOf(UnaryKind::Sigmoid, beforeBroadcast(x)) ||
           sourceConstant(x);
  };
  return isBinary(op, BinaryKind::Mul) &&
         llvm::none_of(op->getOperands(), isGateOrConstant);
}

} // namespace

OpSet findExactSums(Block &block) {
  ConstantCache fixedPoint(isFixedPoint);
  OpSet sums;
  for (Operation *op : findSources(block, makesWholeNumbers))
    if (hasWeights(op, fixedPoint))
      sums.insert(op);
  return sums;
}

OpSet findSensitiveOps(Block &block) {
  ConstantCache fixedPoint(isFixedPoint), filterbank(isFilterbank);
  OpSet rounded = findSources(block, makesWholeNumbers);
  OpSet angles = findSources(block, takesAngles);
  OpSet unbounded = findSources(block, takesAnyRange);
  OpSet logged = findSources(block, takesLogarithms, [&](Operation *op) {
    return isContraction(op) && !hasWeights(op, filterbank);
  });
  OpSet spectra = findSources(block, [&](Operation *op) {
    return logged.contains(op) && takesPowers(op);
  });

  auto isSensitive = [&](Operation *op) {
    if (isContraction(op))
      return ((rounded.contains(op) || angles.contains(op)) &&
              transformsCoordinates(op)) ||
             (rounded.contains(op) && hasWeights(op, fixedPoint)) ||
             (logged.contains(op) && hasWeights(op, filterbank)) ||
             spectra.contains(op);
    return rounded.contains(op) || logged.contains(op) ||
           (angles.contains(op) && isa<GatherOp>(op)) ||
           (unbounded.contains(op) &&
            (isa<SoftmaxOp>(op) || multipliesData(op)));
  };
  OpSet found;
  found.insert_range(
      llvm::make_filter_range(llvm::make_pointer_range(block), isSensitive));
  return found;
}

} // namespace graphc::graph

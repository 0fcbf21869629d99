// Chooses how each contraction is computed, and rewrites those whose algorithm
// takes several ops. `direct` and `implicit` only choose an emitter.
#include "dialects/graph/Convolutions.h"
#include "dialects/graph/Packing.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Extra memory that an algorithm may take without being asked for.
constexpr double kLargestCopy = 1 << 27;

double most(ArrayRef<Dim> shape) { return double(product(shape).range().hi); }

bool isContraction(Operation *op) {
  return isa<MatmulOp, ConvOp, ConvTransposeOp>(op);
}

/// A race of one op would not see that a norm adds the parts for nothing.
bool hasFreeParts(MatmulOp op) { return countFreeDepthParts(op) > 1; }

/// Whether `algorithm` has a chance against the first of `rankAlgorithms`.
bool isPlausible(Operation *op, Algorithm algorithm) {
  // Only the default reads quantised weights in place.
  if (findPacking(op->getOperand(1)))
    return false;
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return algorithm == Algorithm::SplitK
               ? countDepthParts(matmul) >= 4
               : algorithm == Algorithm::Implicit && !hasFreeParts(matmul);
  Dims input = shapeOf(op->getOperand(0)), filter = shapeOf(op->getOperand(1));
  Dims result = shapeOf(op->getResult(0));
  double taps = most(ArrayRef(filter).drop_front().drop_back());
  double groups = most(input.back()) / std::max(most(filter.back()), 1.0);
  switch (algorithm) {
  case Algorithm::Direct:
    return most(filter.front()) / groups <= 16;
  case Algorithm::Im2col:
    // With whole vectors of channels, loading windows is as fast as rows.
    return taps > 1 && mod(filter.back(), 8) != 0 &&
           most(ArrayRef(result).drop_back()) * taps * most(filter.back()) <=
               kLargestCopy;
  case Algorithm::Col2im:
    return most(ArrayRef(input).drop_back()) * taps * most(filter.front()) <=
           kLargestCopy;
  default:
    return !hasThinGroups(op);
  }
}

Algorithm likeliest(Operation *op) {
  if (auto matmul = dyn_cast<MatmulOp>(op)) {
    // Workgroups split the depth among their own units, up to a point.
    constexpr int64_t kDeep = 8192;
    int64_t depth = shapeOf(matmul.getLhs()).back().range().hi;
    bool pays = hasFreeParts(matmul) ||
                (depth >= kDeep && isPlausible(op, Algorithm::SplitK) &&
                 !sourceConstant(matmul.getRhs()));
    return pays || (depth > kLongestDepth && depth != kUnbounded)
               ? Algorithm::SplitK
               : Algorithm::Implicit;
  }
  if (canUse(op, Algorithm::Phases))
    return Algorithm::Phases;
  return hasThinGroups(op) ? Algorithm::Direct : Algorithm::Implicit;
}

Value rewrite(Operation *op, Algorithm algorithm, GraphBuilder &builder) {
  switch (algorithm) {
  case Algorithm::Im2col:
    return storeWindows(cast<ConvOp>(op), builder);
  case Algorithm::Col2im:
    return addOverlaps(cast<ConvTransposeOp>(op), builder);
  case Algorithm::Phases:
    return splitPhases(cast<ConvTransposeOp>(op), builder);
  case Algorithm::SplitK:
    return splitDepth(cast<MatmulOp>(op), builder);
  default:
    return op->getResult(0);
  }
}

LogicalResult checkRequest(Operation *op) {
  std::optional<Algorithm> algorithm = algorithmOf(op);
  if (!op->hasAttr(kAlgorithmAttr) || (algorithm && canUse(op, *algorithm)))
    return success();
  SmallVector<StringRef> usable;
  for (auto [number, name] : llvm::enumerate(kAlgorithmNames))
    if (canUse(op, Algorithm(number)))
      usable.push_back(name);
  return emitError(op->getLoc())
         << "the algorithm " << op->getAttr(kAlgorithmAttr)
         << " cannot compute this " << op->getName().stripDialect()
         << "; these can: " << llvm::join(usable, ", ");
}

struct ApplyAlgorithms : FunctionPass<ApplyAlgorithms> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ApplyAlgorithms)
  StringRef getArgument() const override { return "apply-algorithms"; }
  StringRef getDescription() const override {
    return "Choose an algorithm for each contraction, and write it out";
  }

  void runOnOperation() override {
    Block &block = getOperation().front();
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (!isContraction(&op))
        continue;
      if (failed(checkRequest(&op)))
        return signalPassFailure();
      OpBuilder builder(&op);
      GraphBuilder g(builder, op.getLoc());
      Value result = rewrite(&op, algorithmOf(&op).value_or(likeliest(&op)), g);
      if (!result)
        return signalPassFailure();
      if (result != op.getResult(0))
        op.getResult(0).replaceAllUsesWith(result);
    }
    eraseDeadOps(block);
  }
};

} // namespace

bool canUse(Operation *op, Algorithm algorithm) {
  auto conv = dyn_cast<ConvOp>(op);
  auto adjoint = dyn_cast<ConvTransposeOp>(op);
  switch (algorithm) {
  case Algorithm::Im2col:
    return conv && canStoreWindows(conv);
  case Algorithm::Col2im:
    return adjoint && canAddOverlaps(adjoint);
  case Algorithm::Phases:
    return adjoint && canSplitPhases(adjoint);
  case Algorithm::SplitK:
    return isa<MatmulOp>(op);
  default:
    return isContraction(op);
  }
}

SmallVector<Algorithm> rankAlgorithms(Operation *op) {
  if (!isContraction(op))
    return {};
  SmallVector<Algorithm> ranked{likeliest(op)};
  for (size_t number : llvm::seq(std::size(kAlgorithmNames)))
    if (auto other = Algorithm(number);
        other != ranked.front() && canUse(op, other) && isPlausible(op, other))
      ranked.push_back(other);
  return ranked;
}

} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createApplyAlgorithmsPass() {
  return std::make_unique<graph::ApplyAlgorithms>();
}

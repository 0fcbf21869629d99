// Folds constant arithmetic on a contraction's output channels into its
// weights:
//
//   (conv(x, w) + b) * s + t  ->  conv(x, w * s) + (b * s + t)
//
// Batch norm is imported in that form. The product with the weights is left to
// `fold-constants`.
#include "lib/reference/Interpreter.h"
#include "lib/reference/Ops.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Matching.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"
#include "passes/graph/Sensitivity.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {
namespace {

/// Where a contraction's output channels lie.
struct ChannelAxes {
  int64_t inResult, inWeights;
};

std::optional<ChannelAxes> channelAxesOf(Operation *any) {
  return llvm::TypeSwitch<Operation *, std::optional<ChannelAxes>>(any)
      .Case<ConvOp, ConvTransposeOp>([](auto op) {
        return ChannelAxes{op.getChannelsLast() ? rankOf(op) - 1 : 1, 0};
      })
      .Case([](MatmulOp op) {
        return ChannelAxes{rankOf(op) - 1, rankOf(op) - 1};
      })
      .Default(std::nullopt);
}

/// The constant behind `value`, if it varies along no axis but `axis`.
std::optional<HostTensor> perChannelConstant(Value value, int64_t axis) {
  value = beforeBroadcast(value);
  Dims shape = shapeOf(value);
  if (product(shape) != shape[axis])
    return std::nullopt;
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  auto constant = value.getDefiningOp<ConstantOp>();
  return constant ? std::optional(constant.getTensor()) : std::nullopt;
}

/// What a chain of ops makes of a contraction's result y: y * scale + shift.
struct Chain {
  Value end;
  SmallVector<Location> locations;
  std::vector<double> scale, shift;
};

/// Whether weights times `scale` stay finite, and about as near to the middle
/// of f16's range as they were, and the shift is too small to cancel most bits
/// of the product. Other constants remain ops of their own.
bool isModerate(const Chain &chain) {
  double largestShift = byteSize(dtypeOf(chain.end)) > 2 ? kLargestOperand : 16;
  double largest = 0;
  for (auto [scale, shift] : llvm::zip_equal(chain.scale, chain.shift)) {
    if (!std::isfinite(scale) || !std::isfinite(shift) ||
        std::fabs(shift) > largestShift)
      return false;
    largest = std::max(largest, std::fabs(scale));
  }
  return largest >= 0x1p-10 && largest <= 0x1p10;
}

/// The chain with the only user of its end, if that is affine in each channel.
std::optional<Chain> extend(Chain chain, int64_t axis) {
  auto op = chain.end.hasOneUse() ? dyn_cast<BinaryOp>(*chain.end.user_begin())
                                  : BinaryOp();
  if (!op)
    return std::nullopt;
  bool isLhs = op.getLhs() == chain.end;
  auto constant = perChannelConstant(isLhs ? op.getRhs() : op.getLhs(), axis);
  if (!constant)
    return std::nullopt;
  for (auto [channel, scale, shift] :
       llvm::enumerate(chain.scale, chain.shift)) {
    double c = constant->getFloat(constant->elementCount() == 1 ? 0 : channel);
    double factor = 1, term = 0;
    if (op.getKind() == BinaryKind::Add)
      term = c;
    else if (op.getKind() == BinaryKind::Sub)
      std::tie(factor, term) = isLhs ? std::pair(1.0, -c) : std::pair(-1.0, c);
    else if (op.getKind() == BinaryKind::Mul)
      factor = c;
    else if (op.getKind() == BinaryKind::Div && isLhs)
      factor = 1 / c;
    else
      return std::nullopt;
    scale *= factor;
    shift = shift * factor + term;
  }
  chain.end = op;
  chain.locations.push_back(op.getLoc());
  return isModerate(chain) ? std::optional(chain) : std::nullopt;
}

/// The elements of a constant's view, unless they depend on a symbol.
std::optional<HostTensor> elementsOf(Value view) {
  if (auto constant = view.getDefiningOp<ConstantOp>())
    return constant.getTensor();
  Operation *op = view.getDefiningOp();
  std::optional<HostTensor> source = elementsOf(op->getOperand(0));
  if (!source || isa<BroadcastOp>(op) || !toConstants(shapeOf(view)))
    return std::nullopt;
  auto results = llvm::expectedToOptional(reference::evaluate(op, *source));
  return results ? std::optional(results->front()) : std::nullopt;
}

/// Whether f16 holds the largest weight of every channel with as many bits as
/// before. The other types have range to spare.
bool fitsHalf(const Chain &chain, Value view, int64_t axis) {
  std::optional<HostTensor> weights = elementsOf(beforeBroadcast(view));
  if (!weights)
    return false;
  reference::AroundAxis around(weights->shape(), axis);
  std::vector<double> largest(around.extent);
  for (int64_t i : llvm::seq(weights->elementCount())) {
    double &most = largest[i / around.inner % around.extent];
    most = std::max(most, std::fabs(weights->getFloat(i)));
  }
  for (auto [channel, scale] : llvm::enumerate(chain.scale)) {
    double before = largest[channel % largest.size()],
           after = before * std::fabs(scale);
    if (after > kLargestHalf ||
        (scale != 0 && after < std::min(before, kSmallestNormalHalf)))
      return false;
  }
  return true;
}

/// A constant of `rank` that has `values` along `axis`.
Value alongAxis(GraphBuilder &builder, ArrayRef<double> values, DType dtype,
                int64_t rank, int64_t axis) {
  SmallVector<int64_t> shape(rank, 1);
  shape[axis] = values.size();
  HostTensor tensor(dtype, shape);
  for (auto [channel, value] : llvm::enumerate(values))
    tensor.setFloat(channel, value);
  return builder.constant(tensor);
}

Value scaleWeights(GraphBuilder &builder, Value weights, ArrayRef<double> scale,
                   int64_t axis) {
  DType dtype = dtypeOf(weights), wide = std::max(dtype, DType::F32);
  Value scaled = builder.binary(
      BinaryKind::Mul, builder.cast(beforeBroadcast(weights), wide),
      alongAxis(builder, scale, wide, rankOf(weights), axis));
  return builder.broadcast(builder.cast(scaled, dtype), shapeOf(weights));
}

void foldInto(Operation *op, ChannelAxes axes) {
  Value result = op->getResult(0), weights = op->getOperand(1);
  Dim channels = shapeOf(result)[axes.inResult];
  if (!isFloat(dtypeOf(result)) || !channels.isConstant() ||
      !sourceConstant(weights))
    return;
  Chain chain{result,
              {op->getLoc()},
              std::vector(channels.value(), 1.0),
              std::vector(channels.value(), 0.0)};
  while (std::optional<Chain> longer = extend(chain, axes.inResult))
    chain = std::move(*longer);

  bool scales = llvm::any_of(chain.scale, [](double x) { return x != 1; });
  bool shifts = llvm::any_of(chain.shift, [](double x) { return x != 0; });
  if (!scales && chain.locations.size() <= 2)
    return;
  if (dtypeOf(result) == DType::F16 &&
      !fitsHalf(chain, weights, axes.inWeights))
    return;

  OpBuilder opBuilder(op);
  GraphBuilder builder(opBuilder, opBuilder.getFusedLoc(chain.locations));
  op->setLoc(builder.location);
  if (scales)
    op->setOperand(1,
                   scaleWeights(builder, weights, chain.scale, axes.inWeights));
  opBuilder.setInsertionPointAfter(op);
  if (shifts)
    result = builder.binary(BinaryKind::Add, result,
                            alongAxis(builder, chain.shift, dtypeOf(result),
                                      rankOf(result), axes.inResult));
  chain.end.replaceAllUsesWith(result);
}

struct FoldBatchNorm : FunctionPass<FoldBatchNorm> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FoldBatchNorm)
  StringRef getArgument() const override { return "fold-batch-norm"; }
  StringRef getDescription() const override {
    return "Fold per-channel scales and shifts into weights and one bias";
  }

  void runOnOperation() override {
    for (Block &block : getOperation()) {
      // The sum of 49 pixels over 49 is exact, and their sum by 1/49 is not.
      OpSet exact = findExactSums(block);
      for (Operation &op : block)
        if (std::optional<ChannelAxes> axes = channelAxesOf(&op);
            axes && !exact.contains(&op))
          foldInto(&op, *axes);
      eraseDeadOps(block);
    }
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createFoldBatchNormPass() {
  return std::make_unique<graph::FoldBatchNorm>();
}

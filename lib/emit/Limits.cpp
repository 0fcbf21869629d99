#include "lib/emit/Limits.h"

#include "dialects/graph/GradientOps.h"
#include "dialects/graph/Matrices.h"
#include "lib/emit/Contiguity.h"
#include "lib/scalar/ScalarOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {
namespace {

/// Kernels index with i32, and drivers add byte offsets in 32 bits. The margin
/// leaves room for the tiles that stick out of a tensor.
constexpr double kMaxElements = (int64_t(1) << 31) - (1 << 20);
constexpr double kMaxBytes = int64_t(1) << 32;

LogicalResult checkArithmetic(Operation *op) {
  StringRef missing;
  if (auto unary = dyn_cast<UnaryOp>(op);
      unary && !scalar::supports(unary.getKind(), dtypeOf(unary.getInput())))
    missing = stringifyUnaryKind(unary.getKind());
  if (auto binary = dyn_cast<BinaryOp>(op);
      binary && !scalar::supports(binary.getKind(), dtypeOf(binary.getLhs())))
    missing = stringifyBinaryKind(binary.getKind());
  if (missing.empty())
    return success();
  return emitError(op->getLoc()) << "GPUs do not compute " << missing << " in "
                                 << toString(dtypeOf(op->getOperand(0)));
}

double magnitudeOf(const Dim &value) {
  return std::max(double(value.range().hi), -double(value.range().lo));
}

/// The longest of the axes that are padded by `op`, with what it crops.
template <typename Op>
double paddedExtent(Op op, ArrayRef<Dim> extents) {
  double most = 0;
  for (auto [extent, low, high] : llvm::zip(extents, op.getLow(), op.getHigh()))
    most =
        std::max(most, magnitudeOf(extent + max(low, -low) + max(high, -high)));
  return most;
}

template <typename Op>
double paddedImageExtent(Op op, Value image) {
  Dims shape = shapeOf(image);
  return paddedExtent(op,
                      ArrayRef(shape).drop_front(op.getChannelsLast() ? 1 : 2));
}

template <typename Op>
double causalReach(Op op) {
  if (!op.getCausal())
    return 0;
  return magnitudeOf(op.getCausal()->front()) +
         magnitudeOf(shapeOf(op.getQuery()).end()[-2]) +
         magnitudeOf(shapeOf(op.getKey()).end()[-2]);
}

/// A bound of the positions that `op` computes, which may lie far outside its
/// tensors.
double reachOf(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return paddedImageExtent(conv, conv.getInput());
  if (auto adjoint = dyn_cast<ConvTransposeOp>(op))
    return paddedImageExtent(adjoint, adjoint.getResult());
  if (auto attention = dyn_cast<AttentionOp>(op))
    return causalReach(attention);
  if (auto statistics = dyn_cast<AttentionStatisticsOp>(op))
    return causalReach(statistics);
  if (auto gradient = dyn_cast<AttentionGradientOp>(op))
    return causalReach(gradient);
  auto pool = dyn_cast<PoolOp>(op);
  if (!pool)
    return 0;
  double padded = paddedExtent(pool, shapeOf(pool.getInput())), most = 0;
  for (auto [size, stride, window, dilation] :
       llvm::zip(pool.getSizes(), pool.getStrides(), pool.getWindow(),
                 pool.getDilations()))
    most = std::max({most, padded + double(dilation - 1),
                     (magnitudeOf(size) - 1) * double(stride) +
                         double(window - 1) * double(dilation)});
  return most;
}

LogicalResult checkType(Value tensor, Location location, const Target &target) {
  if (dtypeOf(tensor) == DType::F64 && !target.float64)
    return emitError(location) << "it computes in f64, which the target \""
                               << target.name << "\" does not have";
  return success();
}

Value maskOf(Operation *op) {
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<AttentionOp, AttentionStatisticsOp, AttentionGradientOp>(
          [](auto attention) { return attention.getMask(); })
      .Default(Value());
}

/// Whether `op` takes its last two positions to its operands as they are.
bool keepsRowsAndColumns(Operation *op) {
  auto reshape = dyn_cast<ReshapeOp>(op);
  return reshape ? keepsMatrices(reshape)
                 : isa<BroadcastOp>(op) || op->hasTrait<Elementwise>();
}

/// The ops that only make an attention's mask. Like its scores, their elements
/// are never numbered, and so may be any number.
DenseSet<Operation *> findMaskOps(Block &body) {
  DenseSet<Operation *> found;
  for (Operation &op : llvm::reverse(body.without_terminator())) {
    Value result = op.getResult(0);
    auto onlyMasks = [&](Operation *user) {
      return found.contains(user) ||
             (maskOf(user) == result &&
              llvm::count(user->getOperands(), result) == 1);
    };
    if (keepsRowsAndColumns(&op) && !op.use_empty() &&
        llvm::all_of(op.getUsers(), onlyMasks))
      found.insert(&op);
  }
  return found;
}

/// Such a value is computed where it is used, and has no bytes to be addressed.
bool isFusedAway(Value value) {
  Block *block = value.getParentBlock();
  return isa<FusionOp>(block->getParentOp()) &&
         !llvm::is_contained(value.getUsers(), block->getTerminator());
}

} // namespace

InFlightDiagnostic refusePositions(Location location) {
  return emitError(location)
         << "its padding, strides or offsets give positions beyond 2^31, which "
            "kernels cannot index";
}

LogicalResult checkTensor(Value tensor, Location location,
                          const Target &target) {
  Dims shape = shapeOf(tensor);
  std::string unbounded;
  product(shape).forEachSymbol([&](const DimAtom &symbol) {
    if (symbol.range.hi == kUnbounded)
      unbounded = symbol.name;
  });
  if (!unbounded.empty())
    return emitError(location)
           << "the extent \"" << unbounded << "\" has no upper bound; give its "
           << "value or range, as in --dim " << unbounded << "=1..32";

  DType dtype = dtypeOf(tensor);
  double elements = maxElements(tensor);
  double bytes = isFusedAway(tensor) ? 0 : elements * double(byteSize(dtype));
  if (elements > kMaxElements || bytes > kMaxBytes) {
    InFlightDiagnostic error = emitError(location);
    error << "a tensor of " << toString(dtype) << "[";
    llvm::interleaveComma(llvm::map_range(shape, std::mem_fn(&Dim::str)),
                          error);
    return error
           << "] is too large: the limits are 2^31 - 2^20 elements and 4 GiB";
  }
  return checkType(tensor, location, target);
}

LogicalResult checkLimits(FusionOp fusion, const Target &target) {
  for (Value input : fusion.getInputs())
    if (failed(checkTensor(input, fusion.getLoc(), target)))
      return failure();
  DenseSet<Operation *> masks = findMaskOps(fusion.getBody().front());
  for (Operation &op : fusion.getBody().front().without_terminator()) {
    auto check = masks.contains(&op) ? checkType : checkTensor;
    if (failed(check(op.getResult(0), op.getLoc(), target)) ||
        failed(checkArithmetic(&op)))
      return failure();
    if (reachOf(&op) > kMaxElements)
      return refusePositions(op.getLoc());
  }
  return success();
}

} // namespace graphc::emit

// matmul(a, b) -> sum over parts of matmul(a[:, part], b[part, :])
//
// A deep product with a small result has too few tiles to fill a device. The
// parts become a batch, so that other workgroups take them.
#include "dialects/graph/StorageCast.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// A shorter part would not repay the start of a tile.
constexpr int64_t kShortestPart = 256;
/// Parts are whole steps of a tiled kernel.
constexpr int64_t kStep = 64;

int64_t countTiles(MatmulOp op) {
  Dims shape = shapeOf(op.getType());
  for (Dim &side : MutableArrayRef(shape).take_back(2))
    side = ceilDiv(side, 64);
  return std::clamp<int64_t>(product(shape).range().hi, 1, INT32_MAX);
}

int64_t unitsOf(MatmulOp op) {
  return std::max<int64_t>(getTarget(op).computeUnits, 32);
}

/// Whether only sums, products, casts and reshapes lie between `op` and a
/// reduction along its rows.
bool isReducedNext(MatmulOp op) {
  constexpr size_t kMostVisits = 12;
  Dim columns = shapeOf(op.getType()).back();
  SetVector<Operation *> seen;
  seen.insert_range(op->getUsers());
  for (size_t i = 0; i < std::min(seen.size(), kMostVisits); ++i) {
    Operation *user = seen[i];
    if (auto reduce = dyn_cast<ReduceOp>(user)) {
      Dims shape = shapeOf(reduce.getInput());
      return reduce.getAxes() == ArrayRef{int64_t(shape.size()) - 1} &&
             shape.back() == columns;
    }
    if (isa<BinaryOp, CastOp, ReshapeOp>(user))
      seen.insert_range(user->getUsers());
  }
  return false;
}

/// A second reader would keep a copy in another order.
bool isUnsharedWeight(Value value) {
  while (value.hasOneUse() && value.getDefiningOp<ViewOpInterface>())
    value = value.getDefiningOp()->getOperand(0);
  return value.hasOneUse() && value.getDefiningOp<ConstantOp>();
}

/// A few parts are added by the kernel that reads them, often a norm's.
Value addParts(GraphBuilder &builder, Value sums, const Dim &parts) {
  constexpr int64_t kFew = 8;
  if (!sums || !parts.isConstant() || parts == 0 || parts.value() > kFew)
    return builder.reduce(ReduceKind::Sum, sums, {0});
  Value total = builder.slice(sums, 0, 0, 1);
  for (int64_t part : llvm::seq<int64_t>(1, parts.value()))
    total =
        builder.binary(BinaryKind::Add, total, builder.slice(sums, 0, part, 1));
  return total;
}

} // namespace

Value widenPartialSums(GraphBuilder &builder, Value sums) {
  if (!sums || !isShortFloat(dtypeOf(sums)))
    return sums;
  sums = castForStorage(builder, sums, DType::F32);
  markStored(sums);
  return sums;
}

int64_t countDepthParts(MatmulOp op) {
  if (int64_t parts = countFreeDepthParts(op); parts > 1)
    return parts;
  int64_t depth = shapeOf(op.getLhs()).back().range().hi;
  if (depth == kUnbounded)
    return 1;
  return std::max<int64_t>(
      std::min(unitsOf(op) / countTiles(op), depth / kShortestPart),
      llvm::divideCeil(depth, kLongestDepth));
}

/// On an H200, 128 x 3072 x 768 goes from 11.9 to 8.2 µs, and the norm behind
/// it from 4.0 to 4.5. With 512 rows, a depth of 768 no longer gains.
int64_t countFreeDepthParts(MatmulOp op) {
  constexpr int64_t kMostParts = 4, kDeep = 2048;
  // Fewer rows have a kernel that fills the device by itself, and a greater
  // depth may want more parts.
  constexpr int64_t kFewRows = 8, kDeepest = 8192;
  Dim depth = shapeOf(op.getLhs()).back();
  int64_t tiles = countTiles(op), units = unitsOf(op);
  if (!depth.isConstant() || depth.value() > kDeepest ||
      shapeOf(op.getType()).end()[-2].range().hi <= kFewRows ||
      tiles >= (depth.value() >= kDeep ? units : units / 2) ||
      !isUnsharedWeight(op.getRhs()) || !isReducedNext(op))
    return 1;
  int64_t parts =
      std::min<int64_t>({kMostParts, depth.value() / kShortestPart,
                         llvm::divideCeilSigned(3 * units, 2 * tiles) - 1});
  while (parts > 1 && depth.value() % (parts * kStep) != 0)
    --parts;
  return std::max<int64_t>(parts, 1);
}

Value splitDepth(MatmulOp op, GraphBuilder &builder) {
  Dims shape = shapeOf(op.getType());
  auto rank = int64_t(shape.size());
  Dim depth = shapeOf(op.getLhs()).back();
  int64_t length =
      llvm::alignTo(llvm::divideCeil(std::max<int64_t>(depth.range().hi, 1),
                                     std::max<int64_t>(countDepthParts(op), 2)),
                    kStep);
  Dim parts = ceilDiv(depth, length);

  auto cut = [&](Value operand, int64_t axis) {
    Dims low(rank), high(rank), pieces = shapeOf(operand);
    high[axis] = parts * length - depth;
    pieces[axis] = length;
    pieces.insert(pieces.begin() + axis, parts);
    Permutation order = identityOrder(rank + 1);
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    return builder.transpose(
        builder.reshape(builder.pad(operand, low, high), pieces), order);
  };
  DType dtype = dtypeOf(op.getType());
  Value sums = widenPartialSums(
      builder, builder.create<MatmulOp>(cut(op.getLhs(), rank - 1),
                                        cut(op.getRhs(), rank - 2)));
  return castForStorage(
      builder, builder.reshape(addParts(builder, sums, parts), shape), dtype);
}

} // namespace graphc::graph

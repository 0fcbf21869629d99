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

} // namespace

Value widenPartialSums(GraphBuilder &builder, Value sums) {
  if (!sums || !isShortFloat(dtypeOf(sums)))
    return sums;
  sums = castForStorage(builder, sums, DType::F32);
  markStored(sums);
  return sums;
}

int64_t countDepthParts(MatmulOp op) {
  Dims shape = shapeOf(op.getType());
  for (Dim &side : MutableArrayRef(shape).take_back(2))
    side = ceilDiv(side, 64);
  int64_t tiles = std::max<int64_t>(product(shape).range().hi, 1);
  int64_t depth = shapeOf(op.getLhs()).back().range().hi;
  if (depth == kUnbounded)
    return 1;
  int64_t units = std::max<int64_t>(getTarget(op).computeUnits, 32);
  return std::max<int64_t>(std::min(units / tiles, depth / kShortestPart),
                           llvm::divideCeil(depth, kLongestDepth));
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
      builder,
      builder.reshape(builder.reduce(ReduceKind::Sum, sums, {0}), shape),
      dtype);
}

} // namespace graphc::graph

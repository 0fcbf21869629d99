// op(x, w) -> op(x, unpack(w')), where w' is stored as the matrix units hold
// it.
//
// Shared memory bounds the speed of a tiled kernel, and an operand in this
// order never passes through it. With each bit of a position as an axis of its
// own, the order is a transpose, so any kernel can still read the operand.
#include "dialects/graph/Packing.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Fragments.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Permutation.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// On an H100, packing an operand in each run pays from about this many rows.
constexpr int64_t kRowsToRepack = 2048;

/// [columns, depth] as groups, slices and bits, and the order to store those.
struct Split {
  Dims shape;
  Permutation order;
};

Split splitIntoBits(const Dim &columns, const Dim &depth,
                    const MatrixLayout &layout) {
  int64_t side = layout.side, width = emit::kGroupSize * side;
  int64_t columnBits = llvm::Log2_64(width), depthBits = llvm::Log2_64(side);
  Split split{{floorDiv(columns, width)}, {0, columnBits + 1}};
  split.shape.append(columnBits, 2);
  split.shape.push_back(floorDiv(depth, side));
  split.shape.append(depthBits, 2);
  SmallVector<emit::PackedBit> bits = emit::packedBits(layout);
  for (emit::PackedBit bit : llvm::reverse(bits))
    split.order.push_back(columnBits + (bit.isDepth ? depthBits + 1 : 0) -
                          bit.number);
  return split;
}

bool isWorthPacking(const emit::Contraction &c, const Target &target) {
  Operation *op = c.result.getDefiningOp();
  bool isChannelsLast = !c.isConvolution() || op->hasAttr("channels_last");
  if (!emit::fitsFragments(c, target) || !isChannelsLast ||
      &emit::chooseEmitter(op) != &emit::tiledEmitter() ||
      !toConstants(shapeOf(c.rhs)))
    return false;
  Operation *producer = c.rhs.getDefiningOp();
  if (producer && producer->hasAttr(emit::kFragmentsAttr))
    return false;
  // A copy would undo what quantising or broadcasting saves.
  if (ConstantOp source = sourceConstant(c.rhs))
    return product(shapeOf(c.rhs)) == source.getType().getNumElements();
  return (c.isConvolution() || rankOf(c.rhs) == 2) && !findPacking(c.rhs) &&
         c.rows.range().hi >= kRowsToRepack &&
         c.rows.range().hi >= c.depth().range().hi / 4;
}

void pack(const emit::Contraction &c, const MatrixLayout &layout) {
  Operation *op = c.result.getDefiningOp();
  OpBuilder builder(op);
  GraphBuilder g(builder, op->getLoc());
  Permutation byColumns = packedOrder(op->getOpOperand(1));
  Value rows = c.isConvolution() ? c.rhs : g.transpose(c.rhs, byColumns);
  Dims shape = shapeOf(rows);
  // The matrices of a batch lie side by side.
  Dim columns =
      c.isConvolution() ? shape.front() : product(ArrayRef(shape).drop_back());
  Split split = splitIntoBits(columns, c.depth(), layout);
  Value packed = g.transpose(g.reshape(rows, split.shape), split.order);
  Dims packedShape = shapeOf(packed);
  packed = g.reshape(packed, {packedShape[0], packedShape[1],
                              product(ArrayRef(packedShape).drop_front(2))});
  markStored(packed);

  Value view = g.reshape(
      g.transpose(g.reshape(packed, packedShape), invert(split.order)), shape);
  if (!c.isConvolution())
    view = g.transpose(view, byColumns);
  view.getDefiningOp()->setAttr(emit::kFragmentsAttr, builder.getUnitAttr());
  op->setOperand(1, view);
}

struct PackFragments : FunctionPass<PackFragments> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PackFragments)
  PackFragments() = default;
  PackFragments(const PackFragments &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "pack-fragments"; }
  StringRef getDescription() const override {
    return "Store right operands in the order of the target's matrices";
  }

  void runOnOperation() override {
    Target target = getTarget(getOperation());
    for (Operation &op : getOperation().front())
      if (auto c = emit::Contraction::match(&op);
          c && bool(sourceConstant(c->rhs)) == constants &&
          isWorthPacking(*c, target))
        pack(*c, *matrixLayoutOf(target));
  }

  Option<bool> constants{
      *this, "constants", llvm::cl::init(true),
      llvm::cl::desc("Pack the constants, or else the others")};
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createPackFragmentsPass(bool constants) {
  auto pass = std::make_unique<graph::PackFragments>();
  pass->constants = constants;
  return pass;
}

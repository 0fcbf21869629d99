// Gives contractions the operands that their kernels read fastest: rows of
// consecutive elements along the summed axis, four at a time. The changes to
// weights are left to `fold-constants`, which must run before `simplify` does.
#include "dialects/graph/Convolutions.h"
#include "dialects/graph/Packing.h"
#include "passes/graph/Constants.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Permutation.h"
#include "passes/graph/Rules.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// [B..., M, K] times one matrix repeated over B -> [B * M, K] times [K, N].
Value flattenBatch(MatmulOp op, GraphBuilder &builder) {
  Value rhs = op.getRhs();
  Dims matrix(ArrayRef<Dim>(shapeOf(rhs)).take_back(2));
  if (auto broadcast = rhs.getDefiningOp<BroadcastOp>())
    rhs = broadcast.getInput();
  Dims source = shapeOf(rhs), shape = shapeOf(op.getType());
  if (source.size() == 2 || product(ArrayRef(source).drop_back(2)) != 1)
    return {};
  rhs = builder.reshape(rhs, ArrayRef(source).take_back(2));
  Value rows = builder.reshape(
      op.getLhs(), {product(ArrayRef(shape).drop_back()), matrix[0]});
  return builder.reshape(
      builder.create<MatmulOp>(rows, builder.broadcast(rhs, matrix)), shape);
}

/// Whether a depthwise filter is read so often that each run may reorder it.
bool repaysCopy(OpOperand &filter) {
  constexpr int64_t kReads = 16;
  Operation *op = filter.getOwner();
  return hasThinGroups(op) && !findPacking(filter.get()) &&
         product(shapeOf(filter.get())).range().hi <=
             product(shapeOf(op->getResult(0))).range().hi / kReads;
}

/// op(x, w) -> op(x, transpose(w')), with w' stored in its packed order.
template <typename Op>
Value storePacked(Op op, GraphBuilder &builder) {
  OpOperand &use = op->getOpOperand(1);
  Permutation order = packedOrder(use);
  bool isConstant = bool(sourceConstant(use.get()));
  if (order.empty() || !(isConstant || repaysCopy(use)) || isPacked(use) ||
      use.get().getDefiningOp<BroadcastOp>())
    return {};
  Value stored = builder.transpose(use.get(), order);
  if (!isConstant)
    markStored(stored);
  Value packed = builder.transpose(stored, invert(order));
  Operation *copy = builder.builder.clone(*op);
  copy->setOperand(1, packed);
  return copy->getResult(0);
}

/// transpose(value, order), with the transposes moved before the unpacking.
Value transposeBytes(GraphBuilder &builder, Value value,
                     const Permutation &order) {
  Operation *op = value.getDefiningOp();
  if (auto inner = dyn_cast_if_present<TransposeOp>(op))
    return transposeBytes(builder, inner.getInput(),
                          permute(inner.getOrder(), order));
  if (!findPacking(value))
    return builder.transpose(value, order);
  if (auto pad = dyn_cast<PadOp>(op))
    return builder.create<PadOp>(pad.getMode(),
                                 transposeBytes(builder, pad.getInput(), order),
                                 pad.getValue(), permute(pad.getLow(), order),
                                 permute(pad.getHigh(), order));
  if (!op->hasTrait<Elementwise>())
    return builder.transpose(value, order);
  Operation *copy = op->clone();
  for (OpOperand &operand : copy->getOpOperands())
    operand.set(transposeBytes(builder, operand.get(), order));
  copy->getResult(0).setType(getTensorType(
      op->getContext(), permute(shapeOf(value), order), dtypeOf(value)));
  return builder.builder.insert(copy)->getResult(0);
}

/// The same for 8-bit weights. Narrower ones keep the order of their file.
void storeBytesPacked(Operation *op) {
  OpOperand &use = op->getOpOperand(1);
  std::optional<Packing> packing = findPacking(use.get());
  if (!packing || !packing->isConstant() || packing->bits != 8)
    return;
  Permutation order = packedOrder(use);
  if (order.empty())
    order = identityOrder(rankOf(use.get()));
  OpBuilder opBuilder(op);
  GraphBuilder builder(opBuilder, op->getLoc());
  use.set(builder.transpose(transposeBytes(builder, use.get(), order),
                            invert(order)));
}

/// Pads the input channels of an ungrouped convolution to a multiple of 4.
Value padChannels(ConvOp op, GraphBuilder &builder) {
  Dims filter = shapeOf(op.getFilter());
  Dims low(filter.size()), high(filter.size());
  high.back() = mod(-filter.back(), 4);
  if (!op.getChannelsLast() || op.getGroups() != 1 || high.back() == 0)
    return {};
  Value input = builder.pad(op.getInput(), low, high);
  Value weights = builder.pad(op.getFilter(), low, high);
  Operation *copy = builder.builder.clone(*op);
  copy->setOperands({input, weights});
  return copy->getResult(0);
}

struct PackWeights : FunctionPass<PackWeights> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PackWeights)
  StringRef getArgument() const override { return "pack-weights"; }
  StringRef getDescription() const override {
    return "Lay out the operands of contractions for their kernels";
  }

  void runOnOperation() override {
    Rules rules;
    rules.add(flattenBatch);
    rules.add(storePacked<MatmulOp>);
    rules.add(storePacked<ConvOp>);
    rules.add(storePacked<ConvTransposeOp>);
    rules.add(padChannels);
    rules.apply(getOperation());
    getOperation().walk([](Operation *op) {
      if (isa<MatmulOp, ConvOp, ConvTransposeOp>(op))
        storeBytesPacked(op);
    });
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createPackWeightsPass() {
  return std::make_unique<graph::PackWeights>();
}

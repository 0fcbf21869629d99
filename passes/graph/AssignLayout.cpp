// Rewrites every op for the layouts that LayoutAnalysis chose. The transposes
// that this puts on constants and broadcasts are left to `simplify` and
// `fold-constants`.
#include "dialects/graph/GradientOps.h"
#include "passes/graph/LayoutAnalysis.h"
#include "passes/graph/Passes.h"
#include "passes/graph/Rules.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Restates the attributes that name axes, or have an entry for each.
void permuteAttributes(const LayoutChange &change, ArrayRef<Dim> shape) {
  Permutation stored = invert(change.input);
  auto reorder = [&](auto list) { return permute(list, change.input); };
  llvm::TypeSwitch<Operation *>(change.op)
      .Case<ConvOp, ConvTransposeOp>([](auto op) { op.setChannelsLast(true); })
      .Case<ReshapeOp, BroadcastOp>([&](auto op) { op.setShape(shape); })
      .Case<ConcatOp, GatherOp, ArgReduceOp, ResizeOp, ScanOp, SortOp,
            UnfoldOp>([&](auto op) { op.setAxis(stored[op.getAxis()]); })
      .Case<ReduceOp, SoftmaxOp, NormalizeOp>([&](auto op) {
        Permutation axes = permute(stored, op.getAxes());
        llvm::sort(axes);
        op.setAxes(axes);
      })
      .Case([&](SliceOp op) {
        op.setStarts(reorder(op.getStarts()));
        op.setSizes(shape);
        op.setSteps(reorder(op.getSteps()));
      })
      .Case([&](PadOp op) {
        op.setLow(reorder(op.getLow()));
        op.setHigh(reorder(op.getHigh()));
      })
      .Case([&](PoolOp op) {
        op.setWindow(reorder(op.getWindow()));
        op.setStrides(reorder(op.getStrides()));
        op.setDilations(reorder(op.getDilations()));
        op.setLow(reorder(op.getLow()));
        op.setHigh(reorder(op.getHigh()));
        op.setSizes(shape);
      });
}

class Rewriter {
public:
  void apply(const LayoutChange &change) {
    Operation *op = change.op;
    for (auto [use, order] : zip_equal(op->getOpOperands(), change.conversions))
      if (!order.empty())
        use.set(convert(use.get(), order, op));
    if (auto transpose = dyn_cast<TransposeOp>(op)) {
      transpose.replaceAllUsesWith(transpose.getInput());
      return transpose.erase();
    }
    if (change.input.empty() && change.result.empty())
      return;
    Value result = op->getResult(0);
    auto shape = permute(shapeOf(result), change.result);
    permuteAttributes(change, shape);
    result.setType(getTensorType(op->getContext(), shape, dtypeOf(result)));
  }

private:
  /// Users that want the same conversion share it.
  Value convert(Value value, ArrayRef<int64_t> order, Operation *user) {
    OpBuilder builder(user);
    Value &converted =
        conversions[{value, builder.getDenseI64ArrayAttr(order)}];
    // An input and an output have no node of their own to be named after.
    Location location =
        isa<func::ReturnOp>(user) ? value.getLoc() : user->getLoc();
    if (!converted)
      converted = GraphBuilder(builder, location).transpose(value, order);
    return converted;
  }

  DenseMap<std::pair<Value, Attribute>, Value> conversions;
};

struct AssignLayout : FunctionPass<AssignLayout> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AssignLayout)
  StringRef getArgument() const override { return "assign-layout"; }
  StringRef getDescription() const override {
    return "Store channels last through every op that can carry the layout";
  }

  void runOnOperation() override {
    Region &body = getOperation().getBody();
    // Without a convolution, no order is better than the program's own.
    if (!body.hasOneBlock() ||
        llvm::none_of(body.front(), llvm::IsaPred<ConvOp, ConvTransposeOp>))
      return markAllAnalysesPreserved();
    Rewriter rewriter;
    for (const LayoutChange &change : analyzeLayouts(body.front()))
      rewriter.apply(change);
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createAssignLayoutPass() {
  return std::make_unique<graph::AssignLayout>();
}

// Moves each stage into a function.
//
// What crosses from one stage to another is stored, so views and all that
// depends on no input are copied into the stages that read them: weights stay
// constants there, and a slice stays an index. Each operand of the op that ends
// a stage is a result of its own, which the schedule can place where that op
// wants it.
#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GraphBuilder.h"
#include "passes/control/Passes.h"
#include "runtime/ModuleContents.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// A step writes its row of a loop's result in place, and kernels need their
/// tensors aligned. So the rows are flattened and padded, and cut afterwards.
void alignRows(LoopOp loop) {
  Operation *end = loop.getBody().front().getTerminator();
  for (OpResult rows : loop.getResults().drop_front(loop.getNumOperands())) {
    OpOperand &row = end->getOpOperand(rows.getResultNumber());
    Dims shape = shapeOf(rows);
    Dim count = product(shapeOf(row.get()));
    int64_t multiple = int64_t(runtime::kChunkBytes / byteSize(dtypeOf(rows)));
    if (count.knownDivisor() % multiple == 0)
      continue;
    Dim padded = ceilDiv(count, multiple) * multiple;
    OpBuilder builder(end);
    GraphBuilder g(builder, loop.getLoc());
    row.set(g.pad(g.reshape(row.get(), count), Dim(0), padded - count));

    auto uses = llvm::to_vector(llvm::make_pointer_range(rows.getUses()));
    rows.setType(getTensorType(
        loop.getContext(), {shape[0], shapeOf(row.get())[0]}, dtypeOf(rows)));
    builder.setInsertionPointAfter(loop);
    Value cut = g.reshape(g.slice(rows, 1, 0, count), shape);
    for (OpOperand *use : uses)
      use->set(cut);
  }
}

class Outliner {
public:
  explicit Outliner(func::FuncOp program) : program(program) {
    program.walk<WalkOrder::PreOrder>([&](Operation *op) {
      positions.try_emplace(op, positions.size());
      if (op->getNumRegions() == 0 && op->getNumResults() == 1 && isPure(op) &&
          llvm::all_of(op->getOperands(), [&](Value operand) {
            return inputFree.contains(operand.getDefiningOp());
          }))
        inputFree.insert(op);
    });
  }

  /// Goes backwards, so that a stage's results are those that later ones take.
  void outline(Block &block) {
    for (Operation *end = block.getTerminator(); end;) {
      for (Region &region : llvm::reverse(end->getRegions()))
        outline(region.front());
      SmallVector<Operation *> ops;
      Operation *previous = end->getPrevNode();
      while (previous && !isControlOp(previous)) {
        Operation *op = std::exchange(previous, previous->getPrevNode());
        if (isOpTriviallyDead(op))
          op->erase();
        else
          ops.push_back(op);
      }
      if (!ops.empty() || end->getNumOperands() > 0)
        outline(ops, end);
      end = previous;
    }
  }

private:
  bool isCopied(Operation *op) const {
    return op && (inputFree.contains(op) || isa<ViewOpInterface>(op));
  }

  /// `own` and the ops that are copied for them and `end`, in order.
  SmallVector<Operation *> withCopies(ArrayRef<Operation *> own, Operation *end,
                                      SetVector<Value> &inputs) const {
    SetVector<Operation *> all(own.begin(), own.end());
    auto addOperands = [&](Operation *op) {
      for (Value operand : op->getOperands()) {
        Operation *source = operand.getDefiningOp();
        if (isCopied(source))
          all.insert(source);
        else if (!all.contains(source))
          inputs.insert(operand);
      }
    };
    addOperands(end);
    for (size_t next = 0; next < all.size(); ++next)
      addOperands(all[next]);
    SmallVector<Operation *> ops(all.begin(), all.end());
    llvm::sort(ops, [&](Operation *a, Operation *b) {
      return positions.at(a) < positions.at(b);
    });
    return ops;
  }

  /// `own` is in reverse order.
  void outline(ArrayRef<Operation *> own, Operation *end) {
    SetVector<Value> inputs;
    SmallVector<Operation *> ops = withCopies(own, end, inputs);
    SmallVector<Value> results(end->getOperands());
    for (Operation *op : llvm::reverse(own))
      for (Value result : op->getResults())
        if (llvm::any_of(result.getUsers(), llvm::IsaPred<StageOp>))
          results.push_back(result);

    OpBuilder builder(program);
    builder.setInsertionPointToStart(program->getBlock());
    std::string name = (program.getName() + ".stage" + Twine(count++)).str();
    auto function = func::FuncOp::create(
        builder, end->getLoc(), name,
        builder.getFunctionType(ValueRange(inputs.getArrayRef()).getTypes(),
                                ValueRange(results).getTypes()));
    builder.setInsertionPointToEnd(function.addEntryBlock());
    IRMapping inner;
    for (auto [input, argument] :
         llvm::zip_equal(inputs, function.getArguments())) {
      argument.setLoc(input.getLoc());
      inner.map(input, argument);
    }
    for (Operation *op : ops)
      builder.clone(*op, inner);
    func::ReturnOp::create(builder, end->getLoc(),
                           llvm::map_to_vector(results, [&](Value result) {
                             return inner.lookup(result);
                           }));

    builder.setInsertionPoint(end);
    auto stage =
        StageOp::create(builder, end->getLoc(), function.getResultTypes(), name,
                        inputs.getArrayRef());
    for (auto [index, from, to] :
         llvm::enumerate(results, stage.getResults())) {
      if (index < end->getNumOperands())
        end->setOperand(index, to);
      else
        from.replaceAllUsesWith(to);
    }
    for (Operation *op : own)
      op->erase();
  }

  func::FuncOp program;
  DenseMap<Operation *, size_t> positions;
  DenseSet<Operation *> inputFree;
  size_t count = 0;
};

struct OutlineStages : PassWrapper<OutlineStages, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OutlineStages)
  StringRef getArgument() const override { return "outline-stages"; }
  StringRef getDescription() const override {
    return "Move the ops between control flow into functions";
  }

  void runOnOperation() override {
    ModuleOp control;
    for (auto program :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (!program.getBody().hasOneBlock() || !hasControlFlow(program.front()))
        continue;
      SmallVector<LoopOp> loops;
      program.walk([&](LoopOp loop) { loops.push_back(loop); });
      llvm::for_each(loops, alignRows);
      Outliner(program).outline(program.front());
      if (!control) {
        OpBuilder builder(program);
        control = ModuleOp::create(builder, program.getLoc(), kControlModule);
      }
      program->moveBefore(control.getBody(), control.getBody()->end());
    }
    if (!control)
      markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace graphc::graph

std::unique_ptr<Pass> graphc::createOutlineStagesPass() {
  return std::make_unique<graph::OutlineStages>();
}

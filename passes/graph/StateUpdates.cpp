#include "passes/graph/StateUpdates.h"

#include "dialects/graph/GraphOps.h"

using namespace mlir;

namespace graphc::graph {

bool trains(Block &program) {
  return program.getParentOp()->hasAttr(kTrainsAttr);
}

DenseSet<Operation *> findStateUpdates(Block &program) {
  DenseSet<Value> fromInputs(program.args_begin(), program.args_end());
  auto isFromInput = [&](Value value) { return fromInputs.contains(value); };
  for (Operation &op : program)
    if (op.hasTrait<Elementwise>() &&
        llvm::any_of(op.getOperands(), isFromInput))
      fromInputs.insert(op.getResult(0));

  // For each op that leads only to outputs, the number of the one that it does.
  constexpr int64_t kNone = -1, kSeveral = -2;
  DenseMap<Operation *, int64_t> outputOf;
  DenseSet<Operation *> updates;
  for (Operation &op : llvm::reverse(program)) {
    if (!op.hasTrait<Elementwise>())
      continue;
    int64_t output = kNone;
    for (OpOperand &use : op.getUses()) {
      int64_t own = use.getOwner()->hasTrait<OpTrait::IsTerminator>()
                        ? int64_t(use.getOperandNumber())
                        : outputOf.lookup_or(use.getOwner(), kNone);
      output =
          own == kNone || output == kNone || own == output ? own : kSeveral;
      if (own == kNone)
        break;
    }
    outputOf[&op] = output;
    if ((trains(program) ? output != kNone : output == kSeveral) &&
        isFromInput(op.getResult(0)))
      updates.insert(&op);
  }
  return updates;
}

} // namespace graphc::graph

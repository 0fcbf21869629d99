// The rules of the ops that change no value, and users' own rules.
#include "lib/autodiff/Backward.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace graphc::graph {
namespace {

template <typename Op>
void passThrough(Op op, Formula dy, Backward &b) {
  b.add(op.getInput(), [&] { return dy; });
}

/// Copies the ops that depend on the holes, with the holes filled.
void customGradient(CustomGradientOp op, Backward &b) {
  if (llvm::any_of(op.getValues(), [&](Value v) { return b.wants(v); }))
    return b.refuse("the forward function captures a tensor that is being "
                    "differentiated; pass it as an input, so that the backward "
                    "function can give its gradient");
  IRMapping filled;
  Operation *first = op;
  size_t count = op.getNumResults();
  for (auto [i, hole] : llvm::enumerate(op.getHoles())) {
    Value result = op.getResult(i % count);
    filled.map(hole, i < count ? result : Value(b.cotangent(result)));
    Operation *source = hole.getDefiningOp();
    if (source->getBlock() == op->getBlock() && source->isBeforeInBlock(first))
      first = source;
  }
  for (Operation &step :
       llvm::make_range(first->getIterator(), op->getIterator())) {
    bool depends = false;
    step.walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        depends |= filled.contains(operand);
    });
    if (depends)
      b.g.builder.clone(step, filled);
  }
  for (auto [input, given] : llvm::zip(op.getInputs(), op.getGradients())) {
    Value gradient = filled.lookupOrDefault(given);
    b.add(input, [&] { return gradient; });
  }
}

} // namespace

void addMarkRules(RuleTable &table) {
  table.add(passThrough<VariableOp>);
  table.add(passThrough<SavedOp>);
  table.add(customGradient);
}

} // namespace graphc::graph

// Carries out a plan: each group becomes a `graph.fusion`.
#include "passes/fusion/FusionPlan.h"

#include "dialects/graph/ShaderOp.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fusion {
namespace {

/// A group with the producers that it recomputes.
struct Kernel {
  SetVector<Operation *> ops;
  SetVector<Value> inputs;
};

Kernel gather(const Plan &plan, size_t group) {
  Kernel kernel;
  // Operands come before their users, in an order that only depends on the
  // group's structure, so equal groups get equal bodies.
  auto add = [&](auto &self, Operation *op) -> void {
    if (kernel.ops.contains(op))
      return;
    for (Value operand : op->getOperands()) {
      if (plan.isStored(operand) && plan.groupOf(operand) != group)
        kernel.inputs.insert(operand);
      else
        self(self, operand.getDefiningOp());
    }
    kernel.ops.insert(op);
  };
  for (Operation *op : plan.groups[group].owned)
    add(add, op);
  return kernel;
}

/// Why an epilogue ends before `user`.
StringRef explainCut(Operation *user) {
  if (user->hasTrait<OpTrait::IsTerminator>())
    return "it is an output";
  if (isa<ShaderOp>(user))
    return "a shader reads it";
  if (emit::isAnchor(user))
    return "its reader anchors another kernel";
  if (!emit::isPushable(user))
    return "its reader needs it at other positions";
  return "its reader runs in a later kernel";
}

std::string explainCuts(const Plan &plan, size_t group,
                        ArrayRef<Value> results) {
  SetVector<StringRef> cuts = plan.groups[group].cuts;
  if (plan.groups[group].anchor)
    for (Value result : results)
      for (Operation *user : result.getUsers())
        if (plan.owner.lookup_or(user, SIZE_MAX) != group)
          cuts.insert(explainCut(user));
  return llvm::join(cuts, "; ");
}

FusionOp buildFusion(const Plan &plan, size_t group, const Kernel &kernel,
                     ArrayRef<Value> results) {
  Operation *anchor = plan.groups[group].anchor;
  // The anchor's node comes first, since it names the kernel.
  SmallVector<Location> locations;
  if (anchor)
    locations.push_back(anchor->getLoc());
  // Splats are shared between nodes, and would name some from other kernels.
  DenseSet<Value> splats;
  for (Operation *op : kernel.ops) {
    if (isa<ConstantOp>(op) ||
        (isa<ViewOpInterface>(op) && splats.contains(op->getOperand(0))))
      splats.insert(op->getResult(0));
    else
      locations.push_back(op->getLoc());
  }

  Operation *last = *llvm::max_element(
      plan.groups[group].owned,
      [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  OpBuilder builder(last);
  Location location = builder.getFusedLoc(locations);
  auto fusion = FusionOp::create(
      builder, location, ValueRange(results).getTypes(),
      kernel.inputs.getArrayRef(),
      builder.getStringAttr(emit::chooseEmitter(anchor).name()), nullptr,
      builder.getStringAttr(explainCuts(plan, group, results)));

  Block *body = builder.createBlock(&fusion.getBody());
  IRMapping inner;
  for (Value input : kernel.inputs)
    inner.map(input, body->addArgument(input.getType(), input.getLoc()));
  for (Operation *op : kernel.ops)
    builder.clone(*op, inner);
  YieldOp::create(builder, location,
                  llvm::map_to_vector(results, [&](Value result) {
                    return inner.lookup(result);
                  }));
  return fusion;
}

/// An op that stands before one of its operands moves to just after the last.
/// Any later place would keep them in memory for longer.
void moveAfterOperands(Block &program) {
  for (Operation *op = &program.front(); op;) {
    Operation *last = op, *next = op->getNextNode();
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (Operation *source = operand.getDefiningOp();
            source && source->getBlock() == &program &&
            last->isBeforeInBlock(source))
          last = source;
    });
    if (last != op)
      op->moveAfter(last);
    op = next;
  }
}

} // namespace

void outline(Block &program, const Plan &plan) {
  std::vector<Kernel> kernels;
  DenseSet<Value> stored;
  for (size_t group : llvm::seq(plan.groups.size())) {
    kernels.push_back(gather(plan, group));
    stored.insert_range(kernels.back().inputs);
  }
  for (Operation &op : program)
    if (!isFusible(&op))
      stored.insert_range(op.getOperands());

  SmallVector<std::pair<Value, Value>> replacements;
  for (auto [group, kernel] : llvm::enumerate(kernels)) {
    SmallVector<Value> results;
    for (Operation *op : plan.groups[group].owned)
      if (stored.contains(op->getResult(0)))
        results.push_back(op->getResult(0));
    if (results.empty())
      continue;
    FusionOp fusion = buildFusion(plan, group, kernel, results);
    for (auto [from, to] : llvm::zip(results, fusion.getResults()))
      replacements.emplace_back(from, to);
  }
  for (auto [from, to] : replacements)
    from.replaceAllUsesWith(to);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(program)))
    if (isFusible(&op) && op.use_empty())
      op.erase();
  moveAfterOperands(program);
}

} // namespace graphc::fusion

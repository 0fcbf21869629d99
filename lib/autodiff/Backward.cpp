#include "lib/autodiff/Backward.h"

#include "dialects/graph/SourceNodes.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Errors and profiles call a backward op after the nodes that it came from.
Location backwardLocation(Operation *op) {
  SmallVector<Location> nodes;
  for (const SourceNode &node : getSourceNodes(op->getLoc()))
    nodes.push_back(getNodeLocation(
        op->getContext(), {node.name + ".grad", "gradient of " + node.type}));
  return nodes.empty() ? op->getLoc() : FusedLoc::get(op->getContext(), nodes);
}

/// Whether `value` is a few elementwise steps from one tensor of a narrower
/// float, which is then the cheaper one to keep.
bool followsNarrowFloat(Value value) {
  constexpr int kMostSteps = 3;
  for (int step = 0; step < kMostSteps; ++step) {
    Operation *op = value.getDefiningOp();
    if (!op || !op->hasTrait<Elementwise>() || !isFloat(dtypeOf(value)))
      return false;
    auto whole = llvm::filter_to_vector(op->getOperands(), [](Value operand) {
      return !operand.getDefiningOp<BroadcastOp>();
    });
    if (whole.size() != 1)
      return false;
    if (isShortFloat(dtypeOf(whole[0])))
      return dtypeOf(value) == DType::F32;
    value = whole[0];
  }
  return false;
}

} // namespace

const RuleTable &RuleTable::get() {
  static const RuleTable table = [] {
    RuleTable all;
    for (auto add : {addMarkRules, addElementwiseRules, addMovementRules,
                     addIndexingRules, addReductionRules, addPoolRules,
                     addContractionRules, addCompositeRules, addAttentionRules})
      add(all);
    return all;
  }();
  return table;
}

const RuleTable::Rule *RuleTable::find(Operation *op) const {
  auto found = rules.find(op->getName().getStringRef());
  return found == rules.end() ? nullptr : &found->second;
}

Formula Backward::cotangent(Value value) {
  Value sum = cotangents.lookup(value);
  return sum ? Formula(g, sum) : zerosLike(value);
}

void Backward::add(Value value, function_ref<Value()> term) {
  if (hasFailed || !wants(value))
    return;
  Value next = g.broadcast(term(), shapeOf(value));
  if (Value sum = cotangents.lookup(value))
    next = g.binary(BinaryKind::Add, sum, next);
  hasFailed |= !next;
  assert(!next || next.getType() == value.getType());
  cotangents[value] = next;
}

Formula Backward::saved(Value value) {
  Operation *op = value.getDefiningOp();
  // Repeating is best left to the reader.
  if (isa_and_present<BroadcastOp>(op))
    return {g, g.broadcast(saved(op->getOperand(0)), shapeOf(value))};
  if (auto norm = dyn_cast_if_present<NormalizeOp>(op))
    return normalizeAgain(norm, *this).first.storedAs(dtypeOf(value));
  if (followsNarrowFloat(value)) {
    auto operands =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) -> Value {
          return saved(operand);
        });
    Operation *again = g.builder.clone(*op);
    again->setOperands(operands);
    return {g, again->getResult(0)};
  }
  bool isFree = !op || op->getNumOperands() == 0 || isa<SavedOp>(op);
  return {g, isFree ? value : g.create<SavedOp>(value)};
}

void Backward::refuse(const Twine &message) {
  emitError(g.location, message);
  hasFailed = true;
}

/// Integers and bools are constant almost everywhere, so that dependence ends
/// at them, unless they carry the bits of a float.
void Backward::markDependents(Operation *op) {
  if (isa<StopGradientOp>(op))
    return;
  bool readsFloat = false, readsBits = isa<BitcastOp>(op), reads = false;
  auto read = [&](ValueRange operands) {
    for (Value operand : operands)
      if (active.contains(operand)) {
        reads = true;
        (isFloat(dtypeOf(operand)) ? readsFloat : readsBits) = true;
      }
  };
  if (auto custom = dyn_cast<CustomGradientOp>(op)) {
    read(custom.getInputs());
    read(custom.getValues());
  } else {
    op->walk([&](Operation *inner) { read(inner->getOperands()); });
  }
  for (Value result : op->getResults()) {
    DType dtype = dtypeOf(result);
    if (isFloat(dtype) ? readsFloat || (reads && isa<BitcastOp>(op))
                       : reads && readsBits && dtype != DType::Bool)
      active.insert(result);
  }
}

SmallVector<Operation *> Backward::findPath(Operation *last) {
  SmallVector<Operation *> path;
  Operation *end = last->getNextNode();
  for (Operation *op = &last->getBlock()->front(); op != end;
       op = op->getNextNode()) {
    markDependents(op);
    if (llvm::none_of(op->getResults(),
                      [&](Value value) { return wants(value); }))
      continue;
    // An expansion follows its op, which is left dead, and so is visited next.
    OpBuilder builder(op->getContext());
    builder.setInsertionPointAfter(op);
    GraphBuilder expander(builder, op->getLoc());
    Value expansion = op->use_empty()
                          ? Value()
                          : RuleTable::get().expansions.rewrite(op, expander);
    if (expansion)
      op->getResult(0).replaceAllUsesWith(expansion);
    else
      path.push_back(op);
  }
  return path;
}

LogicalResult Backward::run(Value loss, ValueRange variables) {
  Operation *last = loss.getDefiningOp();
  if (!last)
    return success();
  active.insert_range(variables);
  SmallVector<Operation *> forward = findPath(last);

  g.location = backwardLocation(last);
  add(loss, [&] { return g.splat(1, loss); });
  for (Operation *op : llvm::reverse(forward)) {
    if (llvm::none_of(op->getResults(),
                      [&](Value value) { return cotangents.contains(value); }))
      continue;
    const RuleTable::Rule *rule = RuleTable::get().find(op);
    if (!rule)
      return emitError(op->getLoc())
             << "cannot differentiate through `" << op->getName().stripDialect()
             << "`, which has no gradient; use stopGradient to treat its "
                "result as a constant, or customGradient to give it one";
    g.location = backwardLocation(op);
    (*rule)(op, *this);
    if (hasFailed)
      return failure();
  }
  return success();
}

} // namespace graphc::graph

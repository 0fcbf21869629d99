// The forward sweep: grows an epilogue behind each anchor.
//
// Groups are numbered in program order. An op may join only the last group that
// it depends on, and only if it reaches that group directly. Every group thus
// reads earlier groups alone, and no cycle can form.
#include "passes/fusion/FusionPlan.h"

#include "dialects/graph/StorageCast.h"
#include "lib/emit/Contiguity.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Epilogue.h"
#include "lib/emit/Iterations.h"
#include "lib/emit/Reducer.h"
#include "passes/graph/Constants.h"
#include "passes/graph/StateUpdates.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fusion {
namespace {

/// Bounds the size of a kernel, and the depth to which emitters recurse.
constexpr size_t kMaxGroupSize = 96;
constexpr int64_t kNoGroup = -1;
/// Between the first stages of two split reductions lies a second stage.
constexpr int64_t kSiblingReach = 1;

/// Whether its result's memory matters more than a kernel's fixed cost.
bool isLarge(Operation *op) {
  return emit::maxElements(op->getResult(0)) >= 1 << 14;
}

/// Where a thread's elements lie in an absorbed value.
struct Place {
  Index index;
  /// In a reduction's group: there is one element for each row.
  bool perRow = false;
  bool operator==(const Place &) const = default;
};

bool movesInnermostAxis(TransposeOp op) {
  std::optional<size_t> from = emit::innermostAxis(shapeOf(op.getInput()));
  std::optional<size_t> to = emit::innermostAxis(shapeOf(op.getResult()));
  return from && op.getOrder()[*to] != int64_t(*from);
}

bool flowsOnlyToOutput(Value value) {
  while (value.hasOneUse() && emit::isPushable(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  return value.hasOneUse() && isReturned(value);
}

/// Whether a contraction or a window reads `value`, perhaps through views.
bool isReadManyTimes(Value value) {
  return llvm::any_of(value.getUsers(), [](Operation *user) {
    if (isa<ViewOpInterface>(user))
      return isReadManyTimes(user->getResult(0));
    return emit::isAnchor(user) && !emit::reducedAxes(user);
  });
}

class Absorber {
public:
  Absorber(Block &program, Plan &plan)
      : plan(plan), target(getTarget(program.getParentOp())),
        updates(findStateUpdates(program)) {}

  void visit(Operation *op, bool merge);
  void trim(size_t group);

private:
  std::optional<Place> placeIn(size_t group, Operation *op);
  std::optional<Place> placeInReduction(size_t group, Operation *op);
  bool isBetterPulled(size_t group, Operation *op);
  bool isReadOutside(size_t group, Value value);
  void cutAfter(size_t group, size_t position);
  void releaseEnds(size_t group);

  Plan &plan;
  const Target target;
  const DenseSet<Operation *> updates;
  DenseMap<Value, int64_t> lastGroup;
  DenseMap<Value, Place> places;
};

void Absorber::visit(Operation *op, bool merge) {
  int64_t last = kNoGroup;
  for (Value operand : op->getOperands())
    last = std::max(last, lastGroup.lookup_or(operand, kNoGroup));

  if (isFusible(op)) {
    // A reduction may also join a sibling that it does not depend on.
    int64_t host =
        emit::reducedAxes(op) ? int64_t(plan.groups.size()) - 1 : last;
    int64_t earliest = std::max({last, host - kSiblingReach, int64_t{0}});
    std::optional<Place> place;
    // Partial sums are widened before they are first stored, whatever else is.
    merge |= isStorageCast(op) && isMarkedStored(op->getResult(0));
    while (merge && host >= earliest && !(place = placeIn(host, op)))
      --host;
    if (!place && emit::isAnchor(op)) {
      host = int64_t(plan.open(op));
      place = {genericIndex(shapeOf(op->getResult(0))),
               emit::reducedAxes(op).has_value()};
    }
    if (place) {
      plan.assign(op, host);
      places[op->getResult(0)] = *place;
      last = host;
    }
  }
  for (Value result : op->getResults())
    lastGroup[result] = last;
}

std::optional<Place> Absorber::placeIn(size_t group, Operation *op) {
  if (plan.groups[group].owned.size() >= kMaxGroupSize ||
      emit::iterationsPerElement(op, target) > 0)
    return std::nullopt;
  if (updates.contains(op) && (isLarge(op) || trains(*op->getBlock())))
    return std::nullopt;
  std::optional<Place> source;
  for (Value operand : op->getOperands()) {
    if (lastGroup.lookup_or(operand, kNoGroup) != int64_t(group))
      continue;
    // Threads hold one element of a value, so `x + transpose(x)` needs memory.
    if (plan.groupOf(operand) != group || isMarkedStored(operand) ||
        (source && *source != places[operand]))
      return std::nullopt;
    source = places[operand];
  }
  if (!emit::isPushable(op))
    return placeInReduction(group, op);

  // Scattered stores are slow; they are worth it only to save a whole kernel.
  auto transpose = dyn_cast<TransposeOp>(op);
  if (transpose && movesInnermostAxis(transpose) &&
      !flowsOnlyToOutput(transpose))
    return std::nullopt;
  return Place{emit::pushIndex(op, source->index), source->perRow};
}

/// Another reduction over the same axes, or a broadcast back along them.
std::optional<Place> Absorber::placeInReduction(size_t group, Operation *op) {
  Operation *anchor = plan.groups[group].anchor;
  if (!emit::reducedAxes(anchor) || op->getNumOperands() != 1)
    return std::nullopt;
  Value input = op->getOperand(0), rows = anchor->getResult(0);
  Dims shape = shapeOf(anchor->getOperand(0));
  Place whole{genericIndex(shape), false}, perRow = places[rows];

  if (isa<BroadcastOp>(op) && shapeOf(op->getResult(0)) == shape &&
      shapeOf(input) == shapeOf(rows) && places[input] == perRow)
    return whole;
  if (emit::reducedAxes(op) == emit::reducedAxes(anchor) &&
      shapeOf(input) == shape &&
      (plan.groupOf(input) != group || places[input] == whole))
    return perRow;
  return std::nullopt;
}

bool Absorber::isReadOutside(size_t group, Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return plan.owner.lookup_or(user, SIZE_MAX) != group;
  });
}

/// Whether the readers of `op`, the end of an epilogue, should compute it.
bool Absorber::isBetterPulled(size_t group, Operation *op) {
  Value result = op->getResult(0);
  if (emit::isAnchor(op) || isReturned(result) || isMarkedStored(result))
    return false;
  if (isa<ReshapeOp, BroadcastOp>(op))
    return true;
  if (isReadManyTimes(result))
    return false;
  if (isa<CastOp>(op) &&
      byteSize(dtypeOf(result)) > byteSize(dtypeOf(op->getOperand(0))))
    return true;
  // Its operands are stored anyway, and storing it too would double the writes.
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return plan.groupOf(operand) != group || isReadOutside(group, operand);
  });
}

/// Leaves all that follows from one value to its readers, if the epilogue would
/// otherwise store several results of it that take more memory traffic. In a
/// backward pass, one f16 cotangent fans out into many products in f32.
void Absorber::cutAfter(size_t group, size_t position) {
  ArrayRef<Operation *> owned = plan.groups[group].owned;
  Value source = owned[position]->getResult(0);
  DenseSet<Value> following{source}, needed{source};
  SmallVector<Operation *> dropped;
  double saved = 0;
  int stores = 0;
  for (Operation *op : owned.drop_front(position + 1)) {
    if (!plan.owner.contains(op) ||
        llvm::none_of(op->getOperands(),
                      [&](Value value) { return following.contains(value); }))
      continue;
    Value result = op->getResult(0);
    bool isCheap = isa<ReshapeOp>(op) ||
                   (op->hasTrait<Elementwise>() && !isa<UnaryOp>(op));
    if (!isCheap || isMarkedStored(result) || isReturned(result) ||
        isReadManyTimes(result))
      return;
    for (Value operand : op->getOperands())
      if (!following.contains(operand) && !operand.getDefiningOp<BroadcastOp>())
        needed.insert(operand);
    following.insert(result);
    dropped.push_back(op);
    if (isReadOutside(group, result))
      saved += maxBytes(result), ++stores;
  }
  for (Value value : needed)
    saved -= maxBytes(value);
  if (stores > 1 && saved > 0)
    for (Operation *op : dropped)
      plan.owner.erase(op);
}

void Absorber::releaseEnds(size_t group) {
  SmallVector<Operation *> &owned = plan.groups[group].owned;
  // A reshape on the way out hides that its operand is stored, until it is
  // gone.
  for (int sweep = 0; sweep < 2; ++sweep)
    for (Operation *op : llvm::reverse(owned)) {
      bool isEnd = llvm::none_of(op->getUsers(), [&](Operation *user) {
        return plan.owner.lookup_or(user, SIZE_MAX) == group;
      });
      if (isEnd && isBetterPulled(group, op))
        plan.owner.erase(op);
    }
  llvm::erase_if(owned,
                 [&](Operation *op) { return !plan.owner.contains(op); });
}

void Absorber::trim(size_t group) {
  // First too, so that what would never be stored does not count as a store.
  releaseEnds(group);
  SmallVector<Operation *> &owned = plan.groups[group].owned;
  // The latest of the narrowest values leaves the least to be recomputed.
  auto order = llvm::to_vector(llvm::seq(owned.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(maxBytes(owned[a]->getResult(0)), b) <
           std::pair(maxBytes(owned[b]->getResult(0)), a);
  });
  for (size_t position : order)
    if (plan.owner.contains(owned[position]) && isLarge(owned[position]))
      cutAfter(group, position);
  llvm::erase_if(owned,
                 [&](Operation *op) { return !plan.owner.contains(op); });
  releaseEnds(group);
}

} // namespace

void absorbConsumers(Block &program, Plan &plan, bool merge) {
  Absorber absorber(program, plan);
  for (Operation &op : program)
    absorber.visit(&op, merge);
  for (size_t group : llvm::seq(plan.groups.size()))
    absorber.trim(group);
}

} // namespace graphc::fusion

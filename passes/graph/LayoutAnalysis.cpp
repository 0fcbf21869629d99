// Convolutions want channels last, and layouts flow forward from them. Most ops
// take the layout of an operand. A transpose moves nothing and only renames the
// axes of its operand's layout, so with x stored as NHWC,
//
//   transpose(x, [0, 2, 3, 1])
//
// is x as it stands, in the program's own order. Matmul and the program's
// results want that order, and are where conversions remain.
#include "passes/graph/LayoutAnalysis.h"

#include "dialects/graph/GradientOps.h"
#include "passes/graph/StateUpdates.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Axes of a reshape's operand and result that hold the same elements.
struct AxisGroup {
  Permutation from, to;
};

/// Splits a reshape into as many groups as can be proved, without unit axes.
SmallVector<AxisGroup> groupAxes(ArrayRef<Dim> from, ArrayRef<Dim> to) {
  Permutation left = withoutUnitAxes(identityOrder(from.size()), from);
  Permutation right = withoutUnitAxes(identityOrder(to.size()), to);
  SmallVector<AxisGroup> groups;
  Dim before = 1, after = 1;
  for (size_t i = 0, j = 0; i < left.size() || j < right.size();) {
    if (before == after) {
      groups.emplace_back();
      before = after = 1;
    }
    bool isBehind = before == 1 || (before != 0 && exactDiv(after, before));
    if (j == right.size() || (i < left.size() && isBehind)) {
      groups.back().from.push_back(left[i]);
      before = before * from[left[i++]];
    } else {
      groups.back().to.push_back(right[j]);
      after = after * to[right[j++]];
    }
  }
  return groups;
}

/// Completes `order` by putting each missing axis after its predecessor.
Permutation withUnitAxes(Permutation order, int64_t rank) {
  for (int64_t axis = 0; axis < rank; ++axis)
    if (!llvm::is_contained(order, axis))
      order.insert(axis == 0 ? order.begin() : llvm::find(order, axis - 1) + 1,
                   axis);
  return order;
}

Permutation channelsLast(int64_t rank) {
  Permutation order = identityOrder(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

/// The layouts that an op wants of its first operands, and gives. Any other
/// operand is wanted in the program's order.
struct Choice {
  SmallVector<Permutation, 2> operands;
  Permutation result;
};

class Analysis {
public:
  explicit Analysis(Block &block) : updates(findStateUpdates(block)) {}

  LayoutChange visit(Operation *op) {
    Choice choice = updates.contains(op) ? Choice() : choose(op);
    LayoutChange change{op};
    for (auto [position, operand] : llvm::enumerate(op->getOperands())) {
      Permutation &conversion = change.conversions.emplace_back();
      if (!isGraphTensor(operand.getType()))
        continue;
      conversion = invert(layoutOf(operand));
      if (position < choice.operands.size())
        conversion = permute(conversion, choice.operands[position]);
      if (llvm::is_sorted(conversion))
        conversion.clear();
    }
    if (!choice.operands.empty()) {
      change.input = choice.operands[0];
      change.result = layouts[op->getResult(0)] = choice.result;
    }
    return change;
  }

private:
  Permutation layoutOf(Value value) const {
    auto found = layouts.find(value);
    return found == layouts.end() ? identityOrder(rankOf(value))
                                  : found->second;
  }

  /// Follows the first operand that a convolution or a transpose has reordered.
  /// A broadcast is converted cheaply, before it repeats, so it comes last.
  Choice follow(ValueRange operands) const {
    SmallVector<Value> candidates;
    for (bool isBroadcast : {false, true})
      for (Value operand : operands)
        if (bool(operand.getDefiningOp<BroadcastOp>()) == isBroadcast)
          candidates.push_back(operand);
    Permutation layout;
    for (Value candidate : candidates)
      if (layout = layoutOf(candidate); !llvm::is_sorted(layout))
        break;
    return {{operands.size(), layout}, layout};
  }

  /// A layout that moves only unit axes says nothing of the repeated tensor.
  Choice choose(BroadcastOp op) const {
    Value input = op.getInput();
    if (llvm::is_sorted(withoutUnitAxes(layoutOf(input), shapeOf(input))))
      return {};
    return follow(input);
  }

  Choice choose(TransposeOp op) const {
    Permutation layout = layoutOf(op.getInput());
    return {{layout}, permute(invert(op.getOrder()), layout)};
  }

  /// The new axes are stored where the axis they replace was.
  template <typename Op>
  Choice replaceAxis(Op op) const {
    int64_t replaced = op.getAxis();
    int64_t added = rankOf(op) - rankOf(op.getInput()) + 1;
    Choice choice{{layoutOf(op.getInput())}};
    for (int64_t axis : choice.operands[0])
      if (axis == replaced)
        llvm::append_range(choice.result, llvm::seq(axis, axis + added));
      else
        choice.result.push_back(axis < replaced ? axis : axis + added - 1);
    return choice;
  }

  /// Groups keep the order in which they are stored. A group's own axes must
  /// be together and in order, and are converted if they are not.
  Choice choose(ReshapeOp op) const {
    Dims from = shapeOf(op.getInput());
    Permutation layout = layoutOf(op.getInput()), stored = invert(layout);
    auto firstStored = [&](const AxisGroup &group) {
      return group.from.empty()
                 ? INT64_MAX
                 : *llvm::min_element(permute(stored, group.from));
    };
    SmallVector<AxisGroup> groups = groupAxes(from, op.getShape());
    llvm::sort(groups, [&](const AxisGroup &a, const AxisGroup &b) {
      return firstStored(a) < firstStored(b);
    });
    Permutation input, result;
    for (const AxisGroup &group : groups) {
      input.append(group.from);
      result.append(group.to);
    }
    if (input != withoutUnitAxes(layout, from))
      layout = withUnitAxes(input, from.size());
    return {{layout}, withUnitAxes(result, op.getShape().size())};
  }

  Choice choose(Operation *any) const {
    return llvm::TypeSwitch<Operation *, Choice>(any)
        .Case<ConvOp, ConvTransposeOp>([](auto op) {
          Permutation layout = channelsLast(rankOf(op));
          return op.getChannelsLast() ? Choice()
                                      : Choice{{layout, layout}, layout};
        })
        .Case<GatherOp, UnfoldOp>([&](auto op) { return replaceAxis(op); })
        .Case<BroadcastOp, TransposeOp, ReshapeOp>(
            [&](auto op) { return choose(op); })
        .Case<SliceOp, PadOp, ReduceOp, ArgReduceOp, PoolOp, SavedOp>(
            [&](auto op) { return follow(op.getInput()); })
        .Default([&](Operation *op) {
          bool carries = isa<ConcatOp, ScanOp, SortOp>(op) ||
                         op->hasTrait<Elementwise>() ||
                         op->hasTrait<Composite>();
          return carries ? follow(op->getOperands()) : Choice();
        });
  }

  const DenseSet<Operation *> updates;
  DenseMap<Value, Permutation> layouts;
};

} // namespace

std::vector<LayoutChange> analyzeLayouts(Block &block) {
  Analysis analysis(block);
  std::vector<LayoutChange> changes;
  for (Operation &op : block)
    changes.push_back(analysis.visit(&op));
  return changes;
}

} // namespace graphc::graph

// The adjoints of views, padding and concatenation.
#include "lib/autodiff/Axes.h"
#include "lib/autodiff/Backward.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

void reshape(ReshapeOp op, Formula dy, Backward &b) {
  b.add(op.getInput(), [&] { return dy.reshape(shapeOf(op.getInput())); });
}

void transpose(TransposeOp op, Formula dy, Backward &b) {
  b.add(op.getInput(),
        [&] { return b.g.transpose(dy, invert(op.getOrder())); });
}

void broadcast(BroadcastOp op, Formula dy, Backward &b) {
  SmallVector<int64_t> axes;
  for (auto [axis, from, to] :
       llvm::enumerate(shapeOf(op.getInput()), op.getShape()))
    if (from != to)
      axes.push_back(int64_t(axis));
  b.add(op.getInput(), [&] { return dy.reduce(ReduceKind::Sum, axes); });
}

void slice(SliceOp op, Formula dy, Backward &b) {
  Value dx = dy;
  for (auto [axis, extent, start, size, step] :
       llvm::enumerate(shapeOf(op.getInput()), op.getStarts(), op.getSizes(),
                       op.getSteps())) {
    int64_t gap = provablyLessEqual(size, 1) ? 1 : step;
    Dim first = gap < 0 ? start + (size - 1) * gap : start;
    if (gap < 0)
      dx = flip(b.g, dx, axis);
    dx = place(b.g, spread(b.g, dx, axis, std::abs(gap)), axis, first, extent);
  }
  b.add(op.getInput(), [&] { return dx; });
}

void concat(ConcatOp op, Formula dy, Backward &b) {
  Dim start = 0;
  for (Value input : op.getInputs()) {
    Dim extent = shapeOf(input)[op.getAxis()];
    b.add(input, [&] { return b.g.slice(dy, op.getAxis(), start, extent); });
    start = start + extent;
  }
}

/// Adds the borders along `axis` to the elements that they were copied from.
Value foldBorders(PadOp op, int64_t axis, Value dy, Backward &b) {
  GraphBuilder &g = b.g;
  PadMode mode = op.getMode();
  Dim low = op.getLow()[axis], high = op.getHigh()[axis];
  Dim extent = shapeOf(op.getInput())[axis];
  bool reflects = mode == PadMode::Reflect, wraps = mode == PadMode::Wrap;
  if ((reflects || wraps) &&
      !provablyLessEqual(max(low, high), extent - int64_t(reflects))) {
    // A border may go round more than once.
    Value sources = g.create<PadOp>(mode, g.iota(extent),
                                    g.scalar(0, DType::I32), low, high);
    return g.create<ScatterOp>(ScatterKind::Add,
                               b.zerosLike(g.slice(dy, axis, low, extent)),
                               sources, dy, axis);
  }
  Formula sum = b(g.slice(dy, axis, low, extent));
  auto addBorder = [&](const Dim &start, const Dim &size, const Dim &target) {
    if (size == 0)
      return;
    Value border = g.slice(dy, axis, start, size);
    if (!wraps)
      border = reflects ? flip(g, border, axis)
                        : g.reduce(ReduceKind::Sum, border, axis);
    sum = sum + b(place(g, border, axis, target, extent));
  };
  addBorder(0, low, wraps ? extent - low : Dim(reflects));
  addBorder(low + extent, high, wraps ? 0 : extent - 1 - (reflects ? high : 0));
  return sum;
}

void pad(PadOp op, Formula dy, Backward &b) {
  Dims shape = shapeOf(op.getInput());
  bool fills = op.getMode() == PadMode::Constant;
  b.add(op.getInput(), [&] {
    Value dx = dy;
    for (int64_t axis : llvm::seq<int64_t>(shape.size()))
      dx = fills ? b.g.slice(dx, axis, op.getLow()[axis], shape[axis])
                 : foldBorders(op, axis, dx, b);
    return dx;
  });
  if (fills)
    b.add(op.getValue(), [&] {
      Value inside = b.g.broadcast(b.g.scalar(0, DType::Bool), shape);
      return onlyWhere(b(b.g.pad(inside, op.getLow(), op.getHigh(), 1)), dy)
          .reduce(ReduceKind::Sum, identityOrder(rankOf(op)))
          .reshape({});
    });
}

void unfoldWindows(UnfoldOp op, Formula dy, Backward &b) {
  ArrayRef<Dim> sizes = op.getSizes();
  if (!sizes[1].isConstant() || sizes[1] == 0)
    return b.refuse("the windows need a fixed, positive number of taps");
  Windows windows{sizes[0], sizes[1].value(), int64_t(op.getStride()),
                  int64_t(op.getDilation()), 0};
  b.add(op.getInput(), [&] {
    return overlapAdd(b.g, dy, op.getAxis(), windows,
                      shapeOf(op.getInput())[op.getAxis()]);
  });
}

} // namespace

void addMovementRules(RuleTable &table) {
  table.add(reshape);
  table.add(transpose);
  table.add(broadcast);
  table.add(slice);
  table.add(concat);
  table.add(pad);
  table.add(unfoldWindows);
}

} // namespace graphc::graph

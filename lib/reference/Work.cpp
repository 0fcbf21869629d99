#include "lib/reference/Work.h"

#include "dialects/graph/GraphOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::reference {
namespace {

ArrayRef<int64_t> extentsOf(Value value) {
  return cast<ShapedType>(value.getType()).getShape();
}

double elementsOf(Value value) {
  double count = 1;
  for (int64_t extent : extentsOf(value))
    count *= double(extent);
  return count;
}

/// A pool takes one axis at a time, from the input's extent to the result's.
double poolWork(PoolOp op) {
  double largest = 1, taps = 0;
  for (auto [from, to, window] :
       llvm::zip(extentsOf(op.getInput()), extentsOf(op), op.getWindow())) {
    largest *= double(std::max<int64_t>({from, to, 1}));
    taps += double(window);
  }
  return largest * taps;
}

/// The whole filter is visited at each position.
double convolutionWork(Operation *op, Value anchors, bool channelsLast) {
  auto positionsOf = [&](Value value) {
    double count = 1;
    for (auto [axis, extent] : llvm::enumerate(extentsOf(value)))
      if (axis != (channelsLast ? extentsOf(value).size() - 1 : 1))
        count *= double(std::max<int64_t>(extent, 1));
    return count;
  };
  Value filter = op->getOperand(1);
  return positionsOf(anchors) *
         std::max(elementsOf(filter), positionsOf(filter));
}

} // namespace

double workOf(Operation *op) {
  double result = elementsOf(op->getResult(0)), moved = result;
  if (isa<ConstantOp>(op) || result == 0)
    return 0;
  if (isa<ViewOpInterface, GatherOp>(op))
    return result;
  for (Value operand : op->getOperands())
    moved = std::max(moved, elementsOf(operand));
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case([&](MatmulOp op) {
        return moved + result * double(extentsOf(op.getLhs()).back());
      })
      .Case([&](AttentionOp op) {
        return moved * (1 + double(extentsOf(op.getKey()).end()[-2]));
      })
      .Case([&](ConvOp op) {
        return moved + convolutionWork(op, op, op.getChannelsLast());
      })
      .Case([&](ConvTransposeOp op) {
        return moved +
               convolutionWork(op, op->getOperand(0), op.getChannelsLast());
      })
      .Case([](PoolOp op) { return poolWork(op); })
      .Default(moved);
}

} // namespace graphc::reference

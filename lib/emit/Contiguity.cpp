#include "lib/emit/Contiguity.h"

#include "dialects/graph/Packing.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

std::optional<size_t> innermostAxis(ArrayRef<Dim> shape) {
  for (size_t axis = shape.size(); axis-- > 0;)
    if (shape[axis] != 1)
      return axis;
  return std::nullopt;
}

bool onlyMovesData(Operation *op) {
  return isa<ViewOpInterface, PadOp, ConcatOp>(op);
}

double maxElements(Value tensor) {
  return double(product(shapeOf(tensor)).range().hi);
}

/// Follows the first two elements along the axis to wherever they are stored.
Traffic trafficAlong(Value tensor, size_t axis,
                     function_ref<bool(Value)> isStored) {
  struct Probe {
    Value tensor;
    Index first, second;
  };
  Index origin(rankOf(tensor)), next = origin;
  // Neighbours may share a byte, and then the next byte is what counts.
  std::optional<Packing> packing = findPacking(tensor);
  next[axis] = packing ? 8 / packing->bits : 1;
  SmallVector<Probe> pending{{tensor, origin, next}};
  DenseSet<Value> seen;
  Traffic traffic;
  while (!pending.empty()) {
    auto [value, first, second] = pending.pop_back_val();
    if (first == second || !seen.insert(value).second)
      continue;
    Operation *op = value.getDefiningOp();
    if (!op || (isStored && isStored(value)) ||
        !(onlyMovesData(op) || op->hasTrait<Elementwise>())) {
      Dims shape = shapeOf(value);
      bool adjacent = linearize(second, shape) - linearize(first, shape) == 1;
      (adjacent ? traffic.contiguous : traffic.strided) +=
          maxElements(value) * double(byteSize(dtypeOf(value)));
    } else if (auto view = dyn_cast<ViewOpInterface>(op)) {
      pending.push_back(
          {op->getOperand(0), view.mapIndex(first), view.mapIndex(second)});
    } else {
      for (Value operand : op->getOperands())
        if (rankOf(operand) == rankOf(value))
          pending.push_back({operand, first, second});
    }
  }
  return traffic;
}

} // namespace graphc::emit

#include "lib/emit/Epilogue.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::emit {

bool isPushable(Operation *op) {
  return op->hasTrait<Elementwise>() || isa<ReshapeOp, TransposeOp>(op);
}

Index pushIndex(Operation *op, ArrayRef<Dim> index) {
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return reshapeIndex(index, shapeOf(reshape.getInput()), reshape.getShape());
  Index moved(index);
  if (auto transpose = dyn_cast<TransposeOp>(op))
    for (auto [position, axis] : llvm::zip(moved, transpose.getOrder()))
      position = index[axis];
  return moved;
}

ValueRange resultsOf(FusionOp fusion) {
  return fusion.getBody().front().getTerminator()->getOperands();
}

void Epilogue::hold(Value tensor, Held elements) {
  // What did not follow before may follow now.
  std::erase_if(held, [](const auto &entry) { return !entry.second; });
  held[tensor] = std::move(elements);
}

const Held *Epilogue::follow(Value tensor) {
  auto known = held.find(tensor);
  if (known == held.end()) {
    Operation *op = tensor.getDefiningOp();
    std::optional<Held> pushed = op && isPushable(op) ? push(op) : std::nullopt;
    known = held.emplace(tensor, std::move(pushed)).first;
  }
  return known->second ? &*known->second : nullptr;
}

std::optional<Held> Epilogue::push(Operation *op) {
  // Fusion made sure that all held operands agree on their lanes.
  const Held *source = nullptr;
  for (Value operand : op->getOperands())
    source = source ? source : follow(operand);
  if (!source)
    return std::nullopt;

  Held result = *source;
  if (!op->hasTrait<Elementwise>()) {
    for (Lane &lane : result.lanes)
      lane.index = pushIndex(op, lane.index);
    return result;
  }
  SmallVector<Registers, 3> operands;
  for (Value operand : op->getOperands()) {
    const Held *known = follow(operand);
    operands.push_back(known ? known->values
                             : evaluator.evaluate(operand, result.lanes));
  }
  result.values = evaluator.apply(op, operands);
  return result;
}

void Epilogue::storeResults(Value mask) {
  // All loads come first: a driver cannot move one above a store.
  ValueRange results = resultsOf(evaluator.fusion);
  for (Value result : results)
    follow(result);
  for (auto [number, result] : llvm::enumerate(results))
    if (const Held *elements = follow(result))
      evaluator.k.when(mask, [&, number = number] {
        evaluator.store(number, elements->lanes, elements->values);
      });
}

void Epilogue::prefetch(Value tensor, Lanes lanes) {
  // The Evaluator remembers what was pulled; the arithmetic is dead code.
  Epilogue rehearsal(evaluator);
  Registers zeros(lanes.size(), evaluator.constant(dtypeOf(tensor), 0));
  rehearsal.hold(tensor, {std::move(lanes), std::move(zeros)});
  for (Value result : resultsOf(evaluator.fusion))
    rehearsal.follow(result);
}

} // namespace graphc::emit

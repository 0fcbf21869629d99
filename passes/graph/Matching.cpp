#include "passes/graph/Matching.h"

#include "passes/graph/Constants.h"

#include <cmath>

using namespace mlir;

namespace graphc::graph {

Value operandOf(UnaryKind kind, Value value) {
  auto op = value.getDefiningOp<UnaryOp>();
  return op && op.getKind() == kind ? op.getInput() : Value();
}

SmallVector<std::pair<Value, Value>, 2> operandsOf(BinaryKind kind,
                                                   Value value) {
  auto op = value.getDefiningOp<BinaryOp>();
  if (!op || op.getKind() != kind)
    return {};
  if (kind != BinaryKind::Add && kind != BinaryKind::Mul &&
      kind != BinaryKind::And)
    return {{op.getLhs(), op.getRhs()}};
  return {{op.getLhs(), op.getRhs()}, {op.getRhs(), op.getLhs()}};
}

Scaled withoutFactor(Value value) {
  for (BinaryKind kind : {BinaryKind::Mul, BinaryKind::Div})
    for (auto [x, other] : operandsOf(kind, value))
      if (double number = splatValue(other).value_or(0); std::isnormal(number))
        return {x, kind == BinaryKind::Mul ? number : 1 / number};
  return {value};
}

Value beforeBroadcast(Value value) {
  auto broadcast = value.getDefiningOp<BroadcastOp>();
  return broadcast ? broadcast.getInput() : value;
}

} // namespace graphc::graph

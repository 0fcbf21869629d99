#include "lib/emit/AttentionUnit.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

using namespace mlir;
using graphc::scalar::Reg;

namespace graphc::emit {

AttentionUnit::AttentionUnit(KernelBuilder &k, graph::AttentionOp op,
                             const AttentionTiling &tiling, Value shared,
                             const Dim &thread, const Dim &firstQuery)
    : k(k), op(op), t(tiling), shared(shared), firstQuery(firstQuery),
      part(floorDiv(thread, t.units * t.unitSize())),
      unit(mod(floorDiv(thread, t.unitSize()), t.units)),
      lane(mod(thread, t.unitSize())) {}

Reg AttentionUnit::number(double value) const {
  return Reg(value).materialize(k.b, k.b.getF32Type());
}

Reg AttentionUnit::score(Reg product) const {
  // Fused with the subtraction of its own rounded value, a large score would
  // not give zero.
  return scalar::precisely(k.b, [&] {
    return product * (op.getScale().convertToDouble() * std::numbers::log2e);
  });
}

Reg AttentionUnit::score(Reg product, Reg mask) const {
  return select(mask <= graph::AttentionOp::kHidden, mask,
                fma(product, number(op.getScale().convertToDouble()), mask));
}

Reg AttentionUnit::weigh(Reg score, Reg peak) const {
  Reg below = scalar::precisely(k.b, [&] { return score - peak; });
  return t.hasMask ? deviceExp(below) : deviceExp2(below);
}

Reg AttentionUnit::greater(Reg a, Reg b) const {
  return {k.b, arith::MaxNumFOp::create(k.b, a.value(), b.value(),
                                        arith::FastMathFlags::nnan)};
}

Reg AttentionUnit::divide(Reg sum, Reg total, Reg undefined) const {
  return select(total > 0, sum / total, undefined);
}

Reg AttentionUnit::undefinedResult() const {
  if (op.getGuarded())
    return number(0);
  return {k.b, k.select(k.andLess(nullptr, 0, t.keyCount), number(NAN).value(),
                        number(0).value())};
}

} // namespace graphc::emit

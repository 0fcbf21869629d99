#include "lib/jit/GradientLowering.h"

#include "dialects/graph/GradientOps.h"
#include "lib/jit/Gradient.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::trace {
namespace {

Value lowerCustom(GraphBuilder &g, size_t count, ArrayRef<Value> in) {
  SmallVector<Value> all(in);
  ArrayRef<Value> holes = in.slice(count, 2 * count);
  size_t first = 3 * count, inputs = (in.size() - first) / 2;
  // Extents that the trace has equal may have been spelled differently.
  auto respell = [&](size_t index, Value like) {
    all[index] = g.respell(in[index], shapeOf(like),
                           "a custom gradient must keep its shapes");
  };
  for (size_t i : llvm::seq(count))
    respell(i, holes[i]);
  for (size_t i : llvm::seq(first, first + inputs))
    respell(i + inputs, in[i]);
  if (llvm::is_contained(all, Value()))
    return {};
  ValueRange values = ArrayRef(all).take_front(count);
  return CustomGradientOp::create(g.builder, g.location, values.getTypes(),
                                  values, holes, in.slice(first, inputs),
                                  ArrayRef(all).take_back(inputs))
      .getResult(0);
}

} // namespace

Value lowerMark(GraphBuilder &g, const Instruction &instruction,
                ArrayRef<Value> in, ArrayRef<Dim> extents) {
  OpBuilder &builder = g.builder;
  switch (Mark(instruction.kind)) {
  case Mark::Variable:
    return VariableOp::create(builder, g.location, in[0].getType(), in[0]);
  case Mark::Stop:
    return StopGradientOp::create(builder, g.location, in[0].getType(), in[0]);
  case Mark::Gradient:
    return GradientOp::create(builder, g.location, in[1].getType(), in[0],
                              in[1]);
  case Mark::Hole:
    return HoleOp::create(
        builder, g.location,
        getTensorType(builder.getContext(), extents, instruction.dtype));
  case Mark::Custom:
    return lowerCustom(g, instruction.attributes[0], in);
  case Mark::Item:
    // A tensor that escaped from the function may be in another program.
    if (auto custom = in[1].getDefiningOp<CustomGradientOp>())
      return custom.getResult(instruction.attributes[0]);
    return in[0];
  case Mark::Bundle:
    return g.broadcast(g.scalar(0, instruction.dtype), Dim(0));
  case Mark::Member:
    return in[0];
  case Mark::Model:
    break;
  }
  llvm_unreachable("models are inlined");
}

} // namespace graphc::trace

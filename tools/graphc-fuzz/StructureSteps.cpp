// Steps that hold other steps: gradients and control flow.
#include "dialects/graph/ControlOps.h"
#include "dialects/graph/GradientOps.h"
#include "tools/graphc-fuzz/Generator.h"

using namespace mlir;
using namespace graphc::graph;

namespace graphc::fuzz {
namespace {

Value total(Generator &g, ReduceKind kind, Value x) {
  return g.checked(g.b.reshape(
      g.b.reduce(kind, x, llvm::to_vector(llvm::seq(rankOf(x)))), {}));
}

//===- Gradients ----------------------------------------------------------===//

Value gradient(Generator &g, Value x) {
  Value variable = VariableOp::create(g.builder, g.b.location, g.real(x));
  auto outer = std::exchange(g.variables, std::vector<Value>());
  size_t known = g.values.size();
  g.values.push_back(variable);
  ++g.depth;
  Value y = g.real(g.chain(variable, g.between(1, 3)));
  --g.depth;
  std::vector<Value> others = *std::exchange(g.variables, outer);
  if (g.percent(60))
    g.values.resize(known);

  Value weighted =
      g.b.binary(BinaryKind::Mul, y, g.input(shapeOf(y), dtypeOf(y)));
  Value loss = total(g, ReduceKind::Sum, g.checked(weighted));
  auto slope = [&](Value of) -> Value {
    return GradientOp::create(g.builder, g.b.location, loss, of);
  };
  for (Value other : others)
    g.outputs.push_back(slope(other));
  return slope(variable);
}

Value stopGradient(Generator &g, Value x) {
  need(g.variables.has_value());
  return g.b.binary(BinaryKind::Mul, x,
                    StopGradientOp::create(g.builder, g.b.location, x));
}

/// The absolute value, whose slope is said to be that result.
Value customGradient(Generator &g, Value x) {
  need(g.variables && isFloat(dtypeOf(x)));
  Value y = g.b.unary(UnaryKind::Abs,
                      StopGradientOp::create(g.builder, g.b.location, x));
  Value result = HoleOp::create(g.builder, g.b.location, x.getType()),
        cotangent = HoleOp::create(g.builder, g.b.location, x.getType());
  return CustomGradientOp::create(
             g.builder, g.b.location, x.getType(), y,
             ValueRange{result, cotangent}, x,
             g.b.binary(BinaryKind::Mul, result, cotangent))
      .getResult(0);
}

//===- Control flow -------------------------------------------------------===//

/// A new symbol of 0 to `most`, which the program computes.
Dim computeSymbol(Generator &g, int64_t most) {
  Value flags = g.b.cast(g.input({2 * most + 1}, DType::Bool), DType::I64);
  Value count =
      g.b.binary(BinaryKind::Min, g.b.reduce(ReduceKind::Sum, flags, 0),
                 g.b.integer(most, DType::I64));
  Dim symbol = g.newSymbol({0, most});
  BindOp::create(g.builder, g.b.location, g.checked(count), symbol);
  return symbol;
}

Dim smallCount(Generator &g) {
  return !g.symbols.empty() && g.percent(50)
             ? min(g.from(g.symbols), 4)
             : computeSymbol(g, g.between(1, 4));
}

Value computedSlice(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  Dim extent = shapeOf(x)[axis];
  return g.b.slice(x, axis, 0,
                   min(computeSymbol(g, extent.range().hi), extent));
}

/// Some steps from `x`, whose result is brought back to its type.
Value sameTypeChain(Generator &g, Value x) {
  size_t known = g.values.size();
  g.values.push_back(x);
  ++g.depth;
  Value y = g.b.cast(g.chain(x, g.between(1, 3)), dtypeOf(x));
  --g.depth;
  g.values.resize(known);
  if (y.getType() == x.getType())
    return y;
  auto kind = dtypeOf(x) == DType::Bool ? BinaryKind::Xor : BinaryKind::Add;
  return g.checked(g.b.binary(kind, x, total(g, ReduceKind::Max, y)));
}

Type withExtent(Value x, int64_t axis, const Dim &extent) {
  Dims shape = shapeOf(x);
  shape[axis] = extent;
  return getTensorType(x.getContext(), shape, dtypeOf(x));
}

Value branch(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  Dim extent = shapeOf(x)[axis], count = smallCount(g);
  Dims symbols;
  if (g.percent(40))
    symbols.push_back(g.newSymbol({0, extent.range().hi}));
  auto op = IfOp::create(g.builder, g.b.location,
                         symbols.empty() ? x.getType()
                                         : withExtent(x, axis, symbols[0]),
                         count - g.between(0, 2), symbols);
  for (Region *region : op.getRegions()) {
    g.builder.createBlock(region);
    Value y = g.percent(85) ? sameTypeChain(g, x) : x;
    Dims extents;
    if (!symbols.empty()) {
      extents.push_back(floorDiv(extent, g.between(1, 3)));
      y = g.checked(g.b.slice(y, axis, 0, extents[0]));
    }
    EndOp::create(g.builder, g.b.location, y, extents);
  }
  g.builder.setInsertionPointAfter(op);
  return op.getResult(0);
}

/// Carries `x`. It may also swap it with a second value, append it to a third,
/// give it as a row of each step, and end when the device says so.
Value loop(Generator &g, Value x) {
  int64_t axis = g.axisOf(x);
  Dim count = g.percent(40) ? Dim(g.between(0, 4)) : smallCount(g);
  int64_t most = count.range().hi;
  Dim step = g.newSymbol({0, most}), extent = shapeOf(x)[axis];
  bool swaps = g.percent(30), grows = g.percent(30), stacks = g.percent(40),
       asks = g.percent(20);
  Dims symbols{step}, initial{0}, next{step + 1};
  Dim condition = count - step;
  SmallVector<Value> inputs{x};
  SmallVector<Type> types{x.getType()};
  if (swaps) {
    inputs.push_back(g.partner(x, dtypeOf(x)));
    types.push_back(x.getType());
  }
  if (grows) {
    symbols.push_back(g.newSymbol({0, extent.range().hi * (most + 1)}));
    initial.push_back(extent);
    next.push_back(symbols.back() + extent);
    inputs.push_back(x);
    types.push_back(withExtent(x, axis, symbols.back()));
  }
  if (asks) {
    symbols.push_back(g.newSymbol({0, 1}));
    initial.push_back(1);
    condition = min(condition, symbols.back());
  }
  SmallVector<Type> results = types;
  if (stacks) {
    Dims rows = shapeOf(x);
    rows.insert(rows.begin(), step);
    results.push_back(getTensorType(x.getContext(), rows, dtypeOf(x)));
  }
  auto op = LoopOp::create(g.builder, g.b.location, results, inputs, symbols,
                           initial, condition);
  Block *body =
      g.builder.createBlock(&op.getBody(), {}, types,
                            SmallVector<Location>(types.size(), g.b.location));
  Value y = body->getArgument(0);
  if (g.percent(40))
    y = g.b.binary(BinaryKind::Max, y, g.b.integer(step, dtypeOf(y)));
  y = sameTypeChain(g, g.checked(y));
  SmallVector<Value> ends{y};
  if (swaps)
    ends = {body->getArgument(1), g.percent(70) ? y : body->getArgument(0)};
  if (grows)
    ends.push_back(
        g.b.create<ConcatOp>(ValueRange{body->getArguments().back(), y}, axis));
  if (stacks)
    ends.push_back(y);
  if (asks)
    next.push_back(computeSymbol(g, 1));
  EndOp::create(g.builder, g.b.location, ends, next);
  g.builder.setInsertionPointAfter(op);
  for (Value result : op.getResults().drop_back())
    g.values.push_back(g.checked(result));
  return op.getResults().back();
}

} // namespace

ArrayRef<Step> structureSteps() {
  static const Step steps[] = {
      {gradient, 5, Step::Gradient}, {stopGradient, 2},
      {customGradient, 3},           {computedSlice, 1, Step::Control},
      {branch, 1, Step::Control},    {loop, 1, Step::Control}};
  return steps;
}

} // namespace graphc::fuzz

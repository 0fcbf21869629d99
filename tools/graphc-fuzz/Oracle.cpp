#include "tools/graphc-fuzz/Oracle.h"

#include "dialects/graph/ControlOps.h"
#include "lib/compiler/Errors.h"
#include "lib/reference/Control.h"
#include "tools/graphc-fuzz/Radii.h"
#include "tools/graphc-fuzz/Simulator.h"

using namespace mlir;
using namespace graphc::graph;
using llvm::Error;
using llvm::Expected;

namespace graphc::fuzz {
namespace {

using Values = std::vector<Bounded>;

std::vector<HostTensor> tensorsOf(const Values &values, TypeRange types) {
  std::vector<HostTensor> tensors;
  for (auto [bounded, type] : llvm::zip_equal(values, types))
    tensors.push_back(isFloat(dtypeOf(type))
                          ? reference::convert(bounded.value, dtypeOf(type))
                          : bounded.value);
  return tensors;
}

Values allExactly(ArrayRef<HostTensor> tensors) {
  Values values;
  llvm::transform(tensors, std::back_inserter(values), exactly);
  return values;
}

/// Follows the control flow, and bounds each op on the way. A kernel's results
/// are those of the simulator.
class Predictor {
public:
  Predictor(SymbolValues symbols, bool f16)
      : symbols(std::move(symbols)), f16(f16) {}

  Expected<Values> run(Block &block, const Values &arguments) {
    define(block.getArguments(), arguments);
    for (Operation &op : block.without_terminator()) {
      GRAPHC_EXPECT(results, runOp(&op));
      define(op.getResults(), results);
    }
    return operandsOf(&block.back());
  }

private:
  void define(ValueRange names, const Values &values) {
    for (auto [name, value] : llvm::zip_equal(names, values))
      known[name] = value;
  }

  Values operandsOf(Operation *op) const {
    Values operands;
    for (Value operand : op->getOperands())
      operands.push_back(known.at(operand));
    return operands;
  }

  Error assign(ArrayRef<Dim> targets, ArrayRef<Dim> extents) {
    GRAPHC_EXPECT(values, reference::valuesOf(extents, symbols));
    for (auto [target, value] : llvm::zip_equal(targets, values)) {
      if (value < target.range().lo || value > target.range().hi)
        return makeError("{} cannot be {}", target.str(), value);
      symbols[target.asSymbol()->name] = value;
    }
    return Error::success();
  }

  bool holds(ArrayRef<Dim> condition) const {
    return condition.front().evaluate(symbols) > 0;
  }

  Expected<Values> runRegion(Region &region, const Values &arguments,
                             ArrayRef<Dim> targets) {
    GRAPHC_EXPECT(results, run(region.front(), arguments));
    GRAPHC_CHECK(
        assign(targets, cast<EndOp>(region.front().back()).getExtents()));
    return results;
  }

  Expected<Values> runLoop(LoopOp loop, Values carried) {
    GRAPHC_CHECK(assign(loop.getSymbols(), loop.getInitial()));
    size_t count = carried.size();
    std::vector<Values> steps;
    while (holds(loop.getCondition())) {
      GRAPHC_EXPECT(next,
                    runRegion(loop.getBody(), carried, loop.getSymbols()));
      carried.assign(next.begin(), next.begin() + count);
      steps.push_back(next);
    }
    for (OpResult result : loop.getResults().drop_front(count)) {
      GRAPHC_EXPECT(shape, reference::valuesOf(shapeOf(result), symbols));
      Bounded &all =
          carried.emplace_back(exactly(HostTensor(dtypeOf(result), shape)));
      for (auto [step, values] : llvm::enumerate(steps))
        for (auto part : {&Bounded::value, &Bounded::radius}) {
          const HostTensor &row = values[result.getResultNumber()].*part;
          std::copy_n(row.data(), row.byteCount(),
                      (all.*part).mutableData() + step * row.byteCount());
        }
    }
    return carried;
  }

  Expected<Values> runOp(Operation *op) {
    Values operands = operandsOf(op);
    if (auto loop = dyn_cast<LoopOp>(op))
      return runLoop(loop, operands);
    if (auto branch = dyn_cast<IfOp>(op))
      return runRegion(holds(branch.getCondition()) ? branch.getYes()
                                                    : branch.getNo(),
                       {}, branch.getSymbols());
    if (auto bind = dyn_cast<BindOp>(op)) {
      if (hasUnknown(operands[0]))
        return makeError("rounding decides a symbol");
      GRAPHC_CHECK(
          assign(bind.getSymbols(), toDims({operands[0].value.data<int64_t>(),
                                            bind.getSymbols().size()})));
      return Values();
    }
    if (auto launch = dyn_cast<kernel::LaunchOp>(op)) {
      GRAPHC_EXPECT(results,
                    simulate(launch, tensorsOf(operands, op->getOperandTypes()),
                             symbols));
      return allExactly(results);
    }
    if (isa<GuardOp>(op)) {
      GRAPHC_CHECK(reference::evaluate(op, {}, symbols).takeError());
      return Values();
    }
    GRAPHC_EXPECT(result, bound(op, std::move(operands), symbols, f16));
    return Values{result};
  }

  DenseMap<Value, Bounded> known;
  SymbolValues symbols;
  bool f16;
};

void measure(const Bounded &wanted, Sharpness &sharpness) {
  double total = 0, finite = 0;
  ArrayRef<double> radii = elementsOf(wanted.radius);
  for (auto [i, radius] : llvm::enumerate(radii))
    if (double v = wanted.value.getFloat(i);
        isKnown(radius) && std::isfinite(v)) {
      total += std::fabs(v);
      ++finite;
    }
  uint64_t loose = 0;
  for (double radius : radii)
    ++(radius == 0                    ? sharpness.exact
       : 10 * radius * finite < total ? sharpness.close
                                      : loose);
  sharpness.loose += loose;
  sharpness.outputs += !radii.empty();
  sharpness.sharpOutputs += 2 * loose < radii.size();
}

} // namespace

Expected<Values> predict(func::FuncOp program, ArrayRef<HostTensor> inputs,
                         bool f16) {
  GRAPHC_EXPECT(symbols, reference::bindSymbols(program, inputs));
  return Predictor(symbols, f16).run(program.front(), allExactly(inputs));
}

Expected<std::vector<HostTensor>> simulate(func::FuncOp program,
                                           ArrayRef<HostTensor> inputs) {
  GRAPHC_EXPECT(results, predict(program, inputs, /*f16=*/false));
  return tensorsOf(results, program.getResultTypes());
}

std::optional<std::string> findMismatch(const HostTensor &got,
                                        const Bounded &wanted,
                                        Sharpness &sharpness) {
  std::string shape = pretty(toDims(got.shape()));
  if (got.shape() != wanted.value.shape())
    return fmt::format("the shape is {} and should be {}", shape,
                       pretty(toDims(wanted.value.shape())));
  measure(wanted, sharpness);
  int64_t wrong = 0, first = 0;
  for (auto [i, radius] : llvm::enumerate(elementsOf(wanted.radius))) {
    bool differs =
        isFloat(got.dtype())
            ? distance(wanted.value.getFloat(i), got.getFloat(i)) > radius
            : isKnown(radius) &&
                  wanted.value.getInteger(i) != got.getInteger(i);
    if (differs && wrong++ == 0)
      first = int64_t(i);
  }
  if (wrong == 0)
    return std::nullopt;
  auto spell = [&](const HostTensor &tensor) {
    return isFloat(tensor.dtype())
               ? fmt::format("{:.9g}", tensor.getFloat(first))
               : std::to_string(tensor.getInteger(first));
  };
  return fmt::format(
      "{} elements of {}{} are wrong; number {} is {} and should "
      "be within {:.3g} of {}",
      wrong, toString(got.dtype()), shape, first, spell(got),
      wanted.radius.getFloat(first), spell(wanted.value));
}

} // namespace graphc::fuzz

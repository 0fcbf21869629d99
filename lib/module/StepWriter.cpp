#include "lib/module/StepWriter.h"

#include "dialects/graph/SourceNodes.h"

using namespace mlir;

namespace graphc {

using namespace schedule;
using runtime::Step;

/// Bounds the memory that is set aside for a loop without a useful bound.
constexpr uint64_t kMaxTables = 1 << 16;

Step &StepWriter::append(Step::Kind kind, Operation *op) {
  isInRun = kind == Step::Kind::Run;
  Step &step = plan.steps.emplace_back(Step{kind});
  if (op)
    if (auto nodes = graph::getSourceNodes(op->getLoc()); !nodes.empty())
      step.node = {nodes.front().name, nodes.front().type};
  return step;
}

void StepWriter::addDispatch() {
  if (!isInRun)
    append(Step::Kind::Run, nullptr).index = plan.dispatches.size() - 1;
  ++plan.steps.back().count;
  runtime::Dispatch &dispatch = plan.dispatches.back();
  auto varies = [](const runtime::Parameter &parameter) {
    return !parameter.extent.asConstant();
  };
  if (!loops.empty() && llvm::any_of(dispatch.tabled, varies))
    dispatch.tableCount = loops.back().repeats;
}

void StepWriter::addGuard(runtime::Guard guard) {
  if (sawHostStep)
    append(Step::Kind::Check, nullptr).index = plan.checks.size();
  (sawHostStep ? plan.checks : plan.guards).push_back(std::move(guard));
}

LogicalResult StepWriter::addSymbols(Operation *op, ArrayRef<Dim> symbols) {
  for (const Dim &dim : symbols) {
    std::optional<size_t> index = expressions.write(dim).asSymbol();
    if (!index)
      return emitError(op->getLoc()) << dim.str() << " is not a new symbol";
    plan.steps.back().symbols.push_back(*index);
  }
  return success();
}

LogicalResult StepWriter::addHostStep(Operation *op) {
  sawHostStep = true;
  isInRun = false;
  auto addValues = [&](Step &step, ArrayRef<Dim> values) {
    for (const Dim &value : values)
      step.values.push_back(expressions.write(value));
  };
  if (auto assign = dyn_cast<AssignOp>(op)) {
    addValues(append(Step::Kind::Assign, op), assign.getValues());
    return addSymbols(op, assign.getSymbols());
  }
  if (auto read = dyn_cast<ReadOp>(op)) {
    append(Step::Kind::Read, op).index = Footprint(read.getValues()).begin;
    return addSymbols(op, read.getSymbols());
  }
  if (auto jump = dyn_cast<JumpOp>(op)) {
    Step &step = append(Step::Kind::Jump, op);
    step.index = jump.getLabel();
    addValues(step, jump.getUnless());
    if (!loops.empty() && loops.back().label == jump.getLabel())
      loops.pop_back();
    return success();
  }
  auto label = cast<LabelOp>(op);
  targets[label.getLabel()] = plan.steps.size();
  if (std::optional<uint64_t> repeats = label.getRepeats()) {
    uint64_t outer = loops.empty() ? 1 : loops.back().repeats;
    loops.push_back(
        {label.getLabel(),
         std::clamp<uint64_t>(llvm::SaturatingMultiply(outer, *repeats), 1,
                              kMaxTables)});
  }
  return success();
}

LogicalResult StepWriter::finish(Location location) {
  if (!sawHostStep)
    plan.steps.clear();
  for (Step &step : plan.steps) {
    if (step.kind != Step::Kind::Jump)
      continue;
    auto target = targets.find(step.index);
    if (target == targets.end())
      return emitError(location) << "there is no label " << step.index;
    step.index = target->second;
  }
  return success();
}

} // namespace graphc

// If, Loop and Scan, and the questions that graphs ask of optional inputs.
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/ControlFlow.h"
#include "lib/onnx/Operators.h"

namespace graphc::onnx {
namespace {

std::optional<bool> asConstant(const std::optional<Dims> &value) {
  if (!value || !value->front().isConstant())
    return std::nullopt;
  return value->front().value() != 0;
}

Tensors importBranch(Node &node, bool condition) {
  return node.inlineGraph(condition ? "then_branch" : "else_branch", {});
}

/// Imports one branch, and refuses the runs that would take the other.
Tensors requireBranch(Node &node, bool taken, const std::string &reason) {
  requireEqual(
      node.builder, computedCondition(node, node.input(0)), taken,
      text("this run takes a branch that could not be compiled: {}", reason));
  return importBranch(node, taken);
}

/// Why a branch cannot be imported, if so.
std::optional<std::string> faultOf(Node &node, bool condition) {
  bool imports = false;
  std::optional<std::string> fault = attempt(node, [&] {
    importBranch(node, condition);
    imports = true;
    throw Refusal{};
  });
  return imports ? std::nullopt : fault;
}

Tensors branchOf(Node &node) {
  Tensor flag = asScalar(node.input(0));
  std::optional<Dims> peeked = node.peekDims(flag);
  if (std::optional<bool> known = asConstant(peeked))
    return importBranch(node, *known);

  Tensors results;
  auto importBoth = [&] {
    results = buildIf(
        node, computedCondition(node, flag),
        [&] { return importBranch(node, true); },
        [&] { return importBranch(node, false); });
  };
  std::optional<std::string> reason = attempt(node, importBoth);
  if (!reason)
    return results;
  if (std::optional<bool> known = asConstant(node.tryDims(flag)))
    return importBranch(node, *known);
  // A branch may be meant for inputs of other shapes.
  std::optional<std::string> yes = faultOf(node, true),
                             no = faultOf(node, false);
  if (yes.has_value() != no.has_value())
    return requireBranch(node, !yes, yes.value_or(no.value_or("")));
  if (yes || !peeked) {
    importBoth();
    return results;
  }
  // The ranks differ, as where an axis is dropped if its extent is 1.
  Dim atUpperEnds = peeked->front().substitute([](const DimAtom &symbol) {
    return Dim(std::min<int64_t>(symbol.range.hi, INT32_MAX));
  });
  return requireBranch(node, atUpperEnds != Dim(0), *reason);
}

Tensor ifOp(Node &node) { return node.setOutputs(branchOf(node)); }

Tensor loop(Node &node) {
  Dim count = kUnbounded;
  if (node.hasInput(0)) {
    asScalar(node.input(0));
    count = sizesInput(node, 0, {{0, INT32_MAX}, /*clamps=*/true}).front();
    if (count.range().lo >= INT32_MAX)
      count = kUnbounded;
  }
  Tensor yes = scalar(node.builder, 1, DType::Bool);
  Tensor starts = node.hasInput(1) ? node.input(1) : yes;
  Tensors carried, results;
  for (size_t index = 2; index < node.inputCount(); ++index)
    carried.push_back(node.input(index));

  llvm::function_ref<Dim(const Tensor &)> decide;
  auto body = [&](const Dim &step, ArrayRef<Tensor> values) {
    // A step runs only if the condition before it held.
    Tensors arguments{scalarOf(node.builder, step, DType::I64),
                      broadcastTo(yes, starts.shape())};
    llvm::append_range(arguments, values);
    Tensors outputs = node.inlineGraph("body", arguments);
    if (outputs.empty())
      refuse("the body has too few outputs");
    return StepResult{ArrayRef(outputs).drop_front().vec(),
                      decide(outputs.front())};
  };
  auto unroll = [&](auto lookUp) {
    auto known = [&](const Tensor &condition) {
      std::optional<bool> value =
          asConstant((node.*lookUp)(asScalar(condition)));
      if (!value)
        refuse("the condition is not known");
      return Dim(*value);
    };
    decide = known;
    results = unrollLoop((known(starts) * count).value(), carried, body);
  };
  auto roll = [&] {
    auto computed = [&](const Tensor &condition) {
      return computedCondition(node, condition);
    };
    decide = computed;
    results = buildLoop(node, count, computed(starts), carried, body);
  };

  // Written out, a longer loop may still change ranks, or end by itself.
  bool isFixed = count.isConstant();
  bool done = (isFixed && count.value() <= kShortLoop &&
               !attempt(node, [&] { unroll(&Node::peekDims); })) ||
              (isFixed && (!attempt(node, roll) ||
                           !attempt(node, [&] { unroll(&Node::tryDims); })));
  if (!done)
    roll();
  return node.setOutputs(results);
}

Tensors scanOf(Node &node, ArrayRef<Tensor> inputs, const char *directions) {
  int64_t count = node.countAttr("num_scan_inputs");
  if (count > std::ssize(inputs))
    refuse("num_scan_inputs is {}, but the node has {} inputs", count,
           inputs.size());
  ArrayRef<Tensor> carried = inputs.drop_back(count),
                   sequences = inputs.take_back(count);
  Ints axes = node.intsAttr("scan_input_axes", count, 0, INT32_MIN);
  Ints backwards = node.intsAttr(directions, count, 0, 0);
  Dim steps = sequences[0].dim(axes[0]);
  for (auto [sequence, axis] : llvm::zip(sequences, axes))
    requireEqual(node.builder, sequence.dim(axis), steps,
                 "the scanned inputs must have the same length");

  auto body = [&](const Dim &step, ArrayRef<Tensor> values) {
    Tensors arguments = values.vec();
    for (auto [sequence, axis, reversed] :
         llvm::zip(sequences, axes, backwards))
      arguments.push_back(pickStep(sequence, axis, step, reversed));
    return StepResult{node.inlineGraph("body", arguments)};
  };
  Tensors results = repeat(node, steps, carried, body);

  size_t collected = results.size() - carried.size();
  axes = node.intsAttr("scan_output_axes", collected, 0, INT32_MIN);
  backwards = node.intsAttr("scan_output_directions", collected, 0, 0);
  for (auto [rows, axis, reversed] :
       llvm::zip(llvm::drop_begin(results, carried.size()), axes, backwards))
    rows = moveAxis(reversed ? flip(rows, 0) : rows, 0, axis);
  return results;
}

Tensor scan(Node &node) {
  if (node.opset() >= 9)
    return node.setOutputs(
        scanOf(node, node.allInputs(), "scan_input_directions"));
  // In opset 8, every input and output has a batch axis first.
  if (node.hasInput(0))
    refuse("sequence_lens is not supported");
  Dim batch = node.input(1).dim(0);
  auto body = [&](const Dim &step, ArrayRef<Tensor>) {
    Tensors inputs;
    for (size_t index = 1; index < node.inputCount(); ++index) {
      requireEqual(node.builder, node.input(index).dim(0), batch,
                   "the inputs must have the same batch");
      inputs.push_back(pickStep(node.input(index), 0, step));
    }
    return StepResult{scanOf(node, inputs, "directions")};
  };
  return node.setOutputs(repeat(node, batch, {}, body));
}

} // namespace

Operators controlOperators() {
  return {
      {"If", ifOp,
       "[Waits](control-flow.md) for a condition that depends on data. The "
       "branches then give the same ranks"},
      {"Loop", loop,
       "[Waits](control-flow.md) for a trip count or condition that depends on "
       "data",
       kTakesSequences},
      {"OptionalGetElement", [](Node &node) { return node.input(0); },
       "Of a tensor"},
      {"OptionalHasElement",
       [](Node &node) {
         return scalar(node.builder, node.hasInput(0), DType::Bool);
       },
       "Of a tensor, or of an input that is left out"},
      {"Scan", scan, "In opset 8, without sequence_lens"},
  };
}

} // namespace graphc::onnx

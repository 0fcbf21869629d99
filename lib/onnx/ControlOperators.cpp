// Control flow, which is resolved while importing: a program has no branches.
#include "lib/onnx/Operators.h"

namespace graphc::onnx {
namespace {

constexpr int64_t kMaxUnrolledSteps = 1024;

std::optional<bool> knownCondition(Node &node, const Tensor &condition) {
  std::optional<Dims> value = node.tryDims(asScalar(condition));
  if (!value || !value->front().isConstant())
    return std::nullopt;
  return value->front().value() != 0;
}

Tensor ifOp(Node &node) {
  if (std::optional<bool> condition = knownCondition(node, node.input(0)))
    return node.setOutputs(
        node.inlineGraph(*condition ? "then_branch" : "else_branch", {}));
  // Ops have no effects and cannot fault, so both branches may run.
  std::vector<Tensor> yes = node.inlineGraph("then_branch", {});
  std::vector<Tensor> no = node.inlineGraph("else_branch", {}), chosen;
  for (auto [a, b] : llvm::zip(yes, no)) {
    if (a.shape() != b.shape())
      refuse("the branches give the shapes {} and {}, so the condition must be "
             "known when compiling",
             pretty(a.shape()), pretty(b.shape()));
    chosen.push_back(where(asScalar(node.input(0)), a, b));
  }
  return node.setOutputs(chosen);
}

/// The values that a loop carries, and those that it collects from each step.
struct LoopState {
  void advance(ArrayRef<Tensor> results) {
    if (results.size() < carried.size())
      refuse("the body has too few outputs");
    llvm::copy(results.take_front(carried.size()), carried.begin());
    collected.resize(results.size() - carried.size());
    for (auto [list, value] :
         llvm::zip(collected, results.drop_front(carried.size())))
      list.push_back(value);
  }
  std::vector<Tensor> carried;
  std::vector<std::vector<Tensor>> collected;
};

Tensor loop(Node &node) {
  int64_t limit = node.hasInput(0) ? node.intInput(0) : INT64_MAX;
  // The condition is the first carried value.
  LoopState state{{node.hasInput(1) ? node.input(1)
                                    : scalar(node.builder, 1, DType::Bool)}};
  for (size_t index = 2; index < node.inputCount(); ++index)
    state.carried.push_back(node.input(index));
  for (int64_t step = 0; step < limit; ++step) {
    std::optional<bool> goesOn = knownCondition(node, state.carried[0]);
    if (!goesOn)
      refuse("a condition that is known only at run time is not supported");
    if (!*goesOn)
      break;
    unrolledSteps(step + 1);
    std::vector<Tensor> arguments{scalarOf(node.builder, step, DType::I64)};
    llvm::append_range(arguments, state.carried);
    state.advance(node.inlineGraph("body", arguments));
  }
  std::vector<Tensor> outputs(state.carried.begin() + 1, state.carried.end());
  for (const std::vector<Tensor> &list : state.collected)
    outputs.push_back(stack(list, 0));
  if (outputs.size() < node.outputCount())
    refuse("scan outputs of a loop that never runs are not supported");
  return node.setOutputs(outputs);
}

Tensor scan(Node &node) {
  if (node.opset() < 9)
    refuse("opset 8's form, with a batch axis, is not supported");
  std::vector<Tensor> inputs = node.allInputs();
  int64_t count = node.countAttr("num_scan_inputs");
  if (count > std::ssize(inputs))
    refuse("num_scan_inputs is {}, but the node has {} inputs", count,
           inputs.size());
  ArrayRef<Tensor> sequences = ArrayRef(inputs).take_back(count);
  Ints axes = node.intsAttr("scan_input_axes", count, 0, INT32_MIN);
  Ints backwards = node.intsAttr("scan_input_directions", count, 0, 0);
  int64_t steps = unrolledSteps(sequences[0].dim(axes[0]));

  LoopState state{ArrayRef(inputs).drop_back(count).vec()};
  for (int64_t step = 0; step < steps; ++step) {
    std::vector<Tensor> arguments = state.carried;
    for (auto [sequence, axis, reversed] :
         llvm::zip(sequences, axes, backwards)) {
      requireEqual(node.builder, sequence.dim(axis), steps,
                   "the scanned inputs must have the same length");
      arguments.push_back(
          pick(sequence, axis, reversed ? steps - 1 - step : step));
    }
    state.advance(node.inlineGraph("body", arguments));
  }

  axes =
      node.intsAttr("scan_output_axes", state.collected.size(), 0, INT32_MIN);
  backwards =
      node.intsAttr("scan_output_directions", state.collected.size(), 0, 0);
  for (auto [list, axis, reversed] :
       llvm::zip(state.collected, axes, backwards)) {
    if (reversed)
      std::reverse(list.begin(), list.end());
    state.carried.push_back(stack(list, axis));
  }
  return node.setOutputs(state.carried);
}

} // namespace

int64_t unrolledSteps(const Dim &steps) {
  int64_t count = fixedExtent(steps, "the number of steps");
  if (count < 1 || count > kMaxUnrolledSteps)
    refuse("only 1 to {} steps are supported, not {}", kMaxUnrolledSteps,
           count);
  return count;
}

Operators controlOperators() {
  return {
      {"If", ifOp,
       "With a condition known only at run time, both branches run and must "
       "give the same shapes"},
      {"Loop", loop,
       "Unrolled: the trip count and every condition are known when compiling; "
       "at most 1,024 steps"},
      {"Scan", scan, kUnrolledNote},
  };
}

} // namespace graphc::onnx

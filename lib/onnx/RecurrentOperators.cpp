// RNN, GRU and LSTM. The inputs of all steps are projected before the loop.
#include "lib/onnx/Contrib.h"
#include "lib/onnx/ControlFlow.h"
#include "lib/onnx/Operators.h"

namespace graphc::onnx {
namespace {

/// The hidden state, and for LSTM the cell state; each is [batch, hidden].
using State = std::vector<Tensor>;

struct Activation {
  const char *name;
  /// How many of `alpha` and `beta` it takes.
  int parameters = 0;
  double alpha = 1, beta = 0;
};

/// All but Affine and ScaledTanh are operators too.
constexpr Activation kActivations[] = {{"Affine", 2},
                                       {"Elu", 1},
                                       {"HardSigmoid", 2, 0.2, 0.5},
                                       {"LeakyRelu", 1, 0.01},
                                       {"Relu"},
                                       {"ScaledTanh", 2, 1, 1},
                                       {"Sigmoid"},
                                       {"Softplus"},
                                       {"Softsign"},
                                       {"Tanh"},
                                       {"ThresholdedRelu", 1}};

/// The functions of each direction in turn. Each takes the next alpha and beta
/// only if it has a use for them.
std::vector<Activation> activationsOf(const Node &node, int64_t directions,
                                      ArrayRef<std::string> defaults) {
  std::vector<std::string> names;
  for (int64_t direction = 0; direction < directions; ++direction)
    llvm::append_range(names, defaults);
  size_t count = names.size();
  if (node.hasAttr("activations"))
    names = node.stringsAttr("activations");
  if (names.size() < count)
    refuse("activations must name {} functions", count);

  std::vector<Activation> functions;
  for (llvm::StringRef name : ArrayRef(names).take_front(count)) {
    const auto *found =
        llvm::find_if(kActivations, [&](const Activation &known) {
          return name.equals_insensitive(known.name);
        });
    if (found == std::end(kActivations))
      refuse("the activation {} is not supported", name.str());
    functions.push_back(*found);
  }
  auto deal = [&](const char *attribute, int rank, double Activation::*field) {
    if (!node.hasAttr(attribute))
      return;
    std::vector<double> values = node.floatsAttr(attribute);
    auto next = values.begin();
    for (Activation &function : functions)
      if (function.parameters >= rank && next != values.end())
        function.*field = *next++;
  };
  deal("activation_alpha", 1, &Activation::alpha);
  deal("activation_beta", 2, &Activation::beta);
  return functions;
}

/// The weights and functions of one direction.
struct Cell {
  Cell(Node &node, int64_t direction, int64_t directions, int64_t gates,
       ArrayRef<Activation> functions)
      : node(node), direction(direction), directions(directions),
        hidden(node.inputOfRank(2, 3).dim(2)), functions(functions) {
    Dim width = hidden * gates;
    inputWeights =
        transpose(weights(1, {width, node.input(0).dim(2)}, "W"), {1, 0});
    stateWeights = transpose(weights(2, {width, hidden}, "R"), {1, 0});
    Tensor bias = weights(3, {width * 2}, "B");
    inputBias = slice(bias, 0, 0, width);
    stateBias = slice(bias, 0, width, width);
  }

  /// This direction's part of an input, or zeros without it.
  Tensor weights(size_t index, ArrayRef<Dim> shape, const char *name) const {
    if (index > 2 && !node.hasInput(index))
      return broadcastTo(scalar(node.builder, 0, node.input(0).dtype()), shape);
    return pick(withShape(node.input(index), join({directions}, shape), name),
                0, direction);
  }

  /// The columns of `count` gates.
  Tensor gate(const Tensor &x, int64_t first, int64_t count = 1) const {
    return slice(x, -1, hidden * first, hidden * count);
  }

  Tensor project(const Tensor &state, int64_t first, int64_t count) const {
    Tensor product = matmul(state, gate(stateWeights, first, count));
    return product + gate(stateBias, first, count);
  }

  Tensor activate(size_t function, const Tensor &x) const {
    auto [name, parameters, alpha, beta] = functions[function];
    if (llvm::StringRef(name) == "Affine")
      return x * alpha + beta;
    if (llvm::StringRef(name) == "ScaledTanh")
      return unary(UnaryKind::Tanh, x * beta) * alpha;
    return node.apply(
        name, x,
        {floatAttribute("alpha", alpha), floatAttribute("beta", beta)})[0];
  }

  Tensor activateGate(size_t function, const Tensor &x) const {
    if (!node.hasAttr("clip"))
      return activate(function, x);
    return activate(function,
                    clamp(x, -node.floatAttr("clip"), node.floatAttr("clip")));
  }

  Node &node;
  int64_t direction, directions;
  Dim hidden;
  ArrayRef<Activation> functions;
  Tensor inputWeights, stateWeights, inputBias, stateBias;
};

// A step takes the input, already multiplied by its weights.

State rnnStep(const Cell &cell, const Tensor &x, const State &state) {
  return {cell.activateGate(0, x + cell.project(state[0], 0, 1))};
}

State gruStep(const Cell &cell, const Tensor &x, const State &state) {
  const Tensor &h = state[0];
  Tensor gates = cell.project(h, 0, 2);
  gates = cell.activateGate(0, gates + cell.gate(x, 0, 2));
  Tensor update = cell.gate(gates, 0), reset = cell.gate(gates, 1);
  Tensor recalled = cell.node.intAttr("linear_before_reset", 0)
                        ? reset * cell.project(h, 2, 1)
                        : cell.project(reset * h, 2, 1);
  Tensor candidate = cell.activateGate(1, cell.gate(x, 2) + recalled);
  return {candidate + update * (h - candidate)};
}

State lstmStep(const Cell &cell, const Tensor &x, const State &state) {
  Tensor sums = x + cell.project(state[0], 0, 4);
  // The gates are input, output, forget and cell.
  auto gate = [&](int64_t index, const Tensor &memory) {
    Tensor sum = cell.gate(sums, index);
    if (cell.node.hasInput(7))
      sum = sum +
            memory * cell.gate(cell.weights(7, {cell.hidden * 3}, "P"), index);
    return cell.activateGate(0, sum);
  };
  Tensor input = gate(0, state[1]);
  Tensor kept =
      state[1] *
      (cell.node.intAttr("input_forget", 0) ? 1 - input : gate(2, state[1]));
  Tensor memory = kept + input * cell.activateGate(1, cell.gate(sums, 3));
  Tensor output = gate(1, memory);
  return {output * cell.activate(2, memory), memory};
}

struct Recurrence {
  State (*step)(const Cell &, const Tensor &, const State &);
  int64_t gates;
  size_t states;
  std::vector<std::string> functions;
};

/// Runs `state` along `x`, [time, batch, input], and gives each hidden state.
Tensor runDirection(const Recurrence &kind, const Cell &cell, const Tensor &x,
                    bool backwards, State &state) {
  Node &node = cell.node;
  Tensor inputs = matmul(x, cell.inputWeights) + cell.inputBias;
  Tensor lengths;
  if (node.hasInput(4))
    lengths =
        unsqueeze(withShape(node.input(4), {x.dim(1)}, "sequence_lens"), {1});
  auto body = [&](const Dim &step, ArrayRef<Tensor> before) {
    State next =
        kind.step(cell, pickStep(inputs, 0, step, backwards), before.vec());
    Tensor output = next[0];
    if (lengths) {
      Tensor active =
          lengths > numberLike(lengths, backwards ? x.dim(0) - 1 - step : step);
      output = where(active, output, 0);
      for (auto [value, old] : llvm::zip(next, before))
        value = where(active, value, old);
    }
    if (node.wantsOutput(0))
      next.push_back(output);
    return StepResult{next};
  };
  state = repeat(node, x.dim(0), state, body);
  Tensor outputs = state.back();
  state.resize(kind.states);
  // As in onnxruntime, an empty sequence ends in zeros.
  if (lengths)
    for (Tensor &value : state)
      value = where(lengths > 0, value, 0);
  if (!node.wantsOutput(0))
    return {};
  return backwards ? flip(outputs, 0) : outputs;
}

Tensor recur(Node &node, const Recurrence &kind) {
  bool batchFirst = node.intAttr("layout", 0);
  auto swapLayout = [&](const Tensor &x) {
    return batchFirst ? moveAxis(x, 1, 0) : x;
  };
  Tensor x = swapLayout(node.inputOfRank(0, 3));
  size_t way =
      node.choiceAttr("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = way == 2 ? 2 : 1;
  std::vector<Activation> functions =
      activationsOf(node, directions, kind.functions);
  size_t each = kind.functions.size();

  std::vector<Tensor> sequences;
  std::vector<std::vector<Tensor>> finals(kind.states);
  for (int64_t direction = 0; direction < directions; ++direction) {
    Cell cell(node, direction, directions, kind.gates,
              ArrayRef(functions).slice(direction * each, each));
    State state;
    for (size_t index = 5; index < 5 + kind.states; ++index) {
      Tensor initial = node.hasInput(index)
                           ? swapLayout(node.inputOfRank(index, 3))
                           : scalar(node.builder, 0, x.dtype());
      state.push_back(
          pick(broadcastTo(initial, {directions, x.dim(1), cell.hidden}), 0,
               direction));
    }
    sequences.push_back(
        runDirection(kind, cell, x, way == 1 || direction == 1, state));
    for (auto [list, value] : llvm::zip(finals, state))
      list.push_back(value);
  }
  for (auto [index, list] : llvm::enumerate(finals))
    node.setOutput(index + 1, swapLayout(stack(list, 0)));
  if (!node.wantsOutput(0))
    return {};
  Tensor y = stack(sequences, 1);
  return batchFirst ? moveAxis(y, 2, 0) : y;
}

} // namespace

Operators recurrentOperators() {
  return {
      {"GRU",
       [](Node &node) {
         return recur(node, {gruStep, 3, 1, {"Sigmoid", "Tanh"}});
       }},
      {"LSTM",
       [](Node &node) {
         return recur(node, {lstmStep, 4, 2, {"Sigmoid", "Tanh", "Tanh"}});
       }},
      {"RNN",
       [](Node &node) { return recur(node, {rnnStep, 1, 1, {"Tanh"}}); }},
  };
}

} // namespace graphc::onnx

// A backward pass is right only if everything between the variables and the
// loss is in one program: a node that was stored on the way would look like a
// constant. So the nodes that a function makes from variables are abstract, and
// are never evaluated. Afterwards they are copied, and nothing can refer to the
// copies but through one bundle, which is evaluated as a whole.
#include "lib/jit/Gradient.h"

#include "graphc/grad.hpp"
#include "lib/jit/Operands.h"

#include "llvm/ADT/ScopeExit.h"

namespace graphc::trace {
namespace {

/// For the automatic evaluation of deep traces, a bundle counts as its nodes,
/// but as no more than this: an update still joins the program.
constexpr uint32_t kMostBundleDepth = 256;

/// One call of `differentiate`.
struct Session {
  Session *outer;
  /// The variables and holes that were made during it.
  std::vector<Tensor> sources;
};

thread_local Session *session = nullptr;
/// How often what is traced now will be differentiated.
thread_local int order = 0;

Operation markLike(Mark mark, const Tensor &like, Words attributes = {}) {
  const Node &node = nodeOf(like);
  return {.op = Op::Gradient,
          .kind = uint8_t(mark),
          .dtype = node.dtype,
          .shape = node.shape,
          .attributes = std::move(attributes),
          .device = node.device};
}

Tensor addSource(Tensor source) {
  nodeOf(source).isAbstract = true;
  for (Session *each = session; each; each = each->outer)
    each->sources.push_back(source);
  return source;
}

/// Makes the private copies of the nodes that depend on a session's sources.
class Copier {
public:
  explicit Copier(llvm::ArrayRef<Tensor> all) {
    for (const Tensor &source : all)
      sources.insert(&nodeOf(source));
  }

  /// `root` itself if it depends on no source.
  Tensor copy(const Tensor &root);
  /// A private node, which `make` would take for one that it may evaluate.
  Tensor add(Operation operation, llvm::ArrayRef<Tensor> inputs,
             uint32_t capture);

  size_t size() const { return own.size(); }

  /// Of the other nodes that the copies read.
  bool readsAbstract = false;
  uint32_t depth = 0;

private:
  void finish(Node &node);

  llvm::DenseSet<Node *> sources, own;
  /// Undefined for a node that needs no copy.
  llvm::DenseMap<Node *, Tensor> copies;
};

Tensor Copier::add(Operation operation, llvm::ArrayRef<Tensor> inputs,
                   uint32_t capture) {
  Tensor result = detail::Access::adopt(new Node(std::move(operation)));
  Node &node = nodeOf(result);
  node.capture = capture;
  node.isAbstract = true;
  node.inputs.assign(inputs.begin(), inputs.end());
  for (const Tensor &tensor : inputs)
    if (Node &input = nodeOf(tensor); !own.contains(&input)) {
      readsAbstract |= input.isAbstract;
      if (!input.hasRun || !*input.hasRun)
        depth = std::max<uint32_t>(depth, input.depth);
    }
  own.insert(&node);
  return result;
}

void Copier::finish(Node &node) {
  bool isSource = sources.contains(&node), depends = isSource;
  llvm::SmallVector<Tensor, 4> inputs;
  for (const Tensor &input : node.inputs) {
    Tensor copied = copies.lookup(&nodeOf(input));
    depends |= copied.isDefined();
    inputs.push_back(copied.isDefined() ? copied : input);
  }
  if (depends && node.op == Op::Call)
    fail("grad: cannot differentiate through a compiled module or a "
         "control-flow operation that runs as a program of its own\nnote: load "
         "a model from its ONNX file, or call it outside the function");
  Tensor copied = depends ? add(node, inputs, node.capture) : Tensor();
  if (depends)
    nodeOf(copied).routine = node.routine;
  copies[&node] = isSource ? addSource(std::move(copied)) : std::move(copied);
}

// Only abstract nodes are entered, whose inputs no evaluation drops.
Tensor Copier::copy(const Tensor &root) {
  llvm::SmallVector<std::pair<Node *, size_t>, 16> stack;
  auto enter = [&](Node &node) {
    if (node.isAbstract && !copies.contains(&node))
      stack.emplace_back(&node, 0);
  };
  for (enter(nodeOf(root)); !stack.empty();) {
    auto &[node, next] = stack.back();
    if (next < node->inputs.size())
      enter(nodeOf(node->inputs[next++]));
    else
      finish(*stack.pop_back_val().first);
  }
  Tensor copied = copies.lookup(&nodeOf(root));
  return copied.isDefined() ? copied : root;
}

void checkLoss(llvm::ArrayRef<Tensor> results) {
  if (results.empty())
    fail("grad: the function returned nothing, but must return a scalar");
  const Tensor &loss = results.front();
  if (!isFloat(loss.dtype()) || loss.ndim() != 0)
    fail("grad: the function must return a float without axes first, but "
         "returned {} {}\nnote: reduce it with sum or mean",
         toString(loss.dtype()), quote(loss.shape()));
}

/// Traces `backward` on holes, and ties its results to the outputs.
std::vector<Tensor> attachBackward(const BackwardFunction &backward,
                                   const std::vector<Tensor> &inputs,
                                   const std::vector<Tensor> &outputs) {
  constexpr const char *name = "customGradient";
  std::vector<Tensor> all = outputs, holes[2];
  for (std::vector<Tensor> &list : holes)
    for (const Tensor &output : outputs) {
      Operation hole = markLike(Mark::Hole, output);
      hole.extents.assign(hole.shape.begin(), hole.shape.end());
      hole.device = deviceOf(name, inputs);
      list.push_back(addSource(make(name, std::move(hole))));
      all.push_back(list.back());
    }

  // This also ends the recursion of a backward function that calls its forward.
  --order;
  llvm::scope_exit restore([] { ++order; });
  std::vector<Tensor> gradients = backward(inputs, holes[0], holes[1]);
  if (gradients.size() != inputs.size())
    fail("{}: the backward function must return a gradient for each of the {} "
         "inputs, but returned {}",
         name, inputs.size(), gradients.size());
  llvm::append_range(all, inputs);
  for (auto [index, input, gradient] : llvm::enumerate(inputs, gradients)) {
    if (gradient.isDefined() && gradient.shape() != input.shape())
      fail("{}: input {} is {}, but the backward function's gradient for it is "
           "{}",
           name, index, quote(input.shape()), quote(gradient.shape()));
    all.push_back(gradient.isDefined() ? convert(name, gradient, input.dtype())
                                       : zerosLike(input));
  }

  Tensor custom = make(
      name, markLike(Mark::Custom, outputs[0], {std::ssize(outputs)}), all);
  std::vector<Tensor> results;
  for (const Tensor &output : outputs)
    results.push_back(make(name,
                           markLike(Mark::Item, output, {std::ssize(results)}),
                           Tensor(output), custom));
  return results;
}

} // namespace

bool isDifferentiating() { return session != nullptr; }

bool dependsOnVariable(const Tensor &tensor) {
  if (!session)
    return false;
  llvm::SmallVector<Node *> pending{&nodeOf(tensor)};
  llvm::DenseSet<Node *> seen;
  // The outermost session lists the sources of all.
  Session *outermost = session;
  while (outermost->outer)
    outermost = outermost->outer;
  while (!pending.empty())
    if (Node *node = pending.pop_back_val();
        node->isAbstract && seen.insert(node).second)
      for (const Tensor &input : node->inputs)
        pending.push_back(&nodeOf(input));
  return llvm::any_of(outermost->sources, [&](const Tensor &source) {
    return seen.contains(&nodeOf(source));
  });
}

} // namespace graphc::trace

namespace graphc {

using namespace trace;

Differentiated differentiate(const TensorFunction &function,
                             std::vector<Tensor> arguments) {
  constexpr const char *name = "grad";
  Session own{session};
  std::vector<Tensor> variables, results;
  {
    session = &own;
    ++order;
    llvm::scope_exit leave([&] {
      session = own.outer;
      --order;
    });
    for (Tensor &argument : arguments) {
      if (!isFloat(argument.dtype()))
        fail("grad: tensor {} of the first argument is {}, but only floats "
             "have gradients\nnote: pass it as another argument",
             variables.size(), toString(argument.dtype()));
      Operation variable = markLike(Mark::Variable, argument);
      variables.push_back(
          addSource(make(name, std::move(variable), std::move(argument))));
    }
    results = function(variables);
  }
  checkLoss(results);
  if (variables.empty())
    return {std::move(results), {}};

  Copier copier(own.sources);
  uint32_t capture = nodeOf(variables[0]).capture;
  std::vector<Tensor> inner;
  llvm::SmallVector<Tensor *> places;
  Tensor loss = copier.copy(results[0]);
  for (Tensor &result : results)
    if (Tensor copied = copier.copy(result);
        &nodeOf(copied) != &nodeOf(result)) {
      inner.push_back(std::move(copied));
      places.push_back(&result);
    }
  for (Tensor &variable : variables) {
    inner.push_back(copier.add(markLike(Mark::Gradient, variable),
                               {loss, copier.copy(variable)}, capture));
    places.push_back(&variable);
  }
  Tensor bundle = copier.add({.op = Op::Gradient,
                              .kind = uint8_t(Mark::Bundle),
                              .shape = {0},
                              .device = deviceOf(name, inner)},
                             inner, capture);
  for (auto [place, value] : llvm::zip(places, inner)) {
    *place = make(name, markLike(Mark::Member, value), Tensor(value), bundle);
    nodeOf(*place).isAbstract = copier.readsAbstract;
    nodeOf(*place).depth =
        copier.depth + std::min<uint32_t>(copier.size(), kMostBundleDepth);
  }
  return {std::move(results), std::move(variables)};
}

Tensor stopGradient(Tensor x) {
  // A number's stand-in under `jit` depends on no variable, and must stay weak.
  if (!nodeOf(x).isAbstract || nodeOf(x).op == Op::Placeholder)
    return x;
  Operation stop = markLike(Mark::Stop, x);
  return make("stopGradient", std::move(stop), std::move(x));
}

TensorFunction customGradient(TensorFunction forward,
                              BackwardFunction backward) {
  if (!forward || !backward)
    fail("customGradient: both functions are needed");
  return [forward = std::move(forward),
          backward = std::move(backward)](std::vector<Tensor> inputs) {
    if (order == 0)
      return forward(std::move(inputs));
    std::vector<Tensor> stopped;
    for (const Tensor &input : inputs)
      stopped.push_back(stopGradient(input));
    std::vector<Tensor> outputs = forward(std::move(stopped));
    auto isAbstract = [](const Tensor &x) { return nodeOf(x).isAbstract; };
    if (outputs.empty() || (llvm::none_of(inputs, isAbstract) &&
                            llvm::none_of(outputs, isAbstract)))
      return outputs;
    return attachBackward(backward, inputs, outputs);
  };
}

} // namespace graphc

#include "lib/onnx/Node.h"

#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/Importer.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Quantization.h"
#include "lib/onnx/Sequence.h"
#include "lib/support/Limits.h"

#include "llvm/ADT/StringSet.h"

namespace graphc::onnx {

using Kind = AttributeProto::Kind;

Node::Node(Importer &importer, Scope &scope, const NodeProto &proto)
    : proto(proto), builder(importer.builder), importer(importer), scope(scope),
      results(proto.outputs.size()) {}

int64_t Node::opset() const { return scope.opset(proto.domain); }

//===- Inputs -------------------------------------------------------------===//

void Node::refuseInput(size_t index, const std::string &problem) const {
  refuse("input {} (\"{}\") {}", index, proto.inputs[index], problem);
}

Tensor Node::optionalInput(size_t index) const {
  if (index >= inputCount() || proto.inputs[index].empty())
    return {};
  Tensor value = importer.lookup(scope, proto.inputs[index]);
  // A call of a function is no operator, and passes anything on.
  const Operator *row = isSequence(value) ? findOperator(proto) : nullptr;
  if (row && !row->takesSequences)
    refuseInput(index, "is a sequence, which is not supported here");
  return value;
}

Tensor Node::input(size_t index) const {
  Tensor tensor = optionalInput(index);
  if (!tensor)
    refuse("input {} is required, but is missing", index);
  return tensor;
}

Tensor Node::packedInput(size_t index) const {
  if (index >= inputCount())
    return {};
  const std::string &name = proto.inputs[index];
  const TensorProto *weight = nullptr;
  for (Scope *at = &scope; at && !weight && !at->values.contains(name);
       at = at->parent)
    weight = at->initializers.lookup(name);
  auto packed = weight ? importer.loader.loadPacked(*weight) : std::nullopt;
  if (!packed)
    return {};
  Dims shape = toDims(packed->shape);
  return reshape(unpackFields(constant(builder, packed->bytes), packed->bits,
                              product(shape)),
                 shape);
}

Tensor Node::inputOfRank(size_t index, int64_t least, int64_t most) const {
  Tensor tensor = input(index);
  if (tensor.rank() < least || tensor.rank() > most)
    refuseInput(index, text("has the shape {}, but must have {}{} axes",
                            pretty(tensor.shape()),
                            least == most           ? ""
                            : tensor.rank() < least ? "at least "
                                                    : "at most ",
                            tensor.rank() < least ? least : most));
  return tensor;
}

std::vector<Tensor> Node::allInputs() const {
  std::vector<Tensor> tensors{input(0)};
  for (size_t index = 1; index < inputCount(); ++index)
    tensors.push_back(input(index));
  return tensors;
}

Dims Node::dimsInput(size_t index) const {
  return sizesInput(*this, index, {});
}

Dims Node::knownDimsInput(size_t index) const {
  // Nothing has to be known of an empty list.
  if (product(input(index).shape()) == Dim(0))
    return {};
  std::string obstacle;
  auto value = importer.evaluator.demand(input(index), obstacle);
  if (!value)
    refuseInput(index, "decides a shape, but " + obstacle);
  if (value->numbers && value->numbers->elementCount() > limits::kListLength)
    refuseInput(index, text("decides a shape, and has more than {} elements",
                            limits::kListLength));
  if (value->numbers && isInteger(value->numbers->dtype())) {
    Dims dims;
    for (int64_t i = 0; i < value->numbers->elementCount(); ++i)
      dims.push_back(value->numbers->getInteger(i));
    return dims;
  }
  auto dims = value->symbolic ? value->symbolic->toDims() : std::nullopt;
  if (!dims)
    refuseInput(index, "must hold whole numbers");
  return *dims;
}

Dim Node::dimInput(size_t index) const {
  Dims dims = dimsInput(index);
  if (dims.size() != 1)
    refuseInput(index, text("must be one number, but is {}", pretty(dims)));
  return dims.front();
}

Ints Node::intsInput(size_t index) const {
  Dims dims = knownDimsInput(index);
  auto numbers = toConstants(dims);
  if (!numbers)
    refuseInput(index, text("is {}, but must be fixed", pretty(dims)));
  return *numbers;
}

int64_t Node::intInput(size_t index) const {
  Ints numbers = intsInput(index);
  dimInput(index);
  return numbers.front();
}

std::vector<double> Node::floatsInput(size_t index) const {
  if (!hasInput(index) || product(input(index).shape()) == Dim(0))
    return {};
  std::string obstacle = "varies with the extents, and must be fixed";
  auto value = importer.evaluator.demand(input(index), obstacle);
  if (!value || !value->numbers)
    refuseInput(index, "decides a shape, but " + obstacle);
  std::vector<double> numbers;
  for (int64_t i = 0; i < value->numbers->elementCount(); ++i)
    numbers.push_back(value->numbers->getFloat(i));
  return numbers;
}

std::optional<Dims> Node::peekDims(const Tensor &tensor) const {
  auto value = importer.evaluator.peek(tensor);
  return value && value->symbolic ? value->symbolic->toDims() : std::nullopt;
}

std::optional<Dims> Node::tryDims(const Tensor &tensor) const {
  std::string obstacle;
  auto value = importer.evaluator.demand(tensor, obstacle);
  return value && value->symbolic ? value->symbolic->toDims() : std::nullopt;
}

//===- Attributes ---------------------------------------------------------===//

bool Node::hasAttr(const char *name) const {
  return scope.findAttribute(proto, name);
}

const AttributeProto &Node::attribute(const char *name, Kind kind,
                                      const char *kindName) const {
  const AttributeProto *found = scope.findAttribute(proto, name);
  if (!found)
    refuse("the attribute {} is required, but is missing", name);
  Kind actual = found->kind == Kind::SparseTensor ? Kind::Tensor : found->kind;
  if (actual != kind || (kind == Kind::Graph && !found->graph))
    refuse("the attribute {} must be {}", name, kindName);
  return *found;
}

int64_t Node::intAttr(const char *name, std::optional<int64_t> fallback) const {
  if (fallback && !hasAttr(name))
    return *fallback;
  return attribute(name, Kind::Int, "an integer").integer;
}

int64_t Node::countAttr(const char *name,
                        std::optional<int64_t> fallback) const {
  int64_t count = intAttr(name, fallback);
  if (count < 1 || count > INT32_MAX)
    refuse("the attribute {} is {}, but must be from 1 to {}", name, count,
           INT32_MAX);
  return count;
}

double Node::floatAttr(const char *name, std::optional<float> fallback) const {
  if (fallback && !hasAttr(name))
    return *fallback;
  return attribute(name, Kind::Float, "a float").real;
}

std::string Node::stringAttr(const char *name, const char *fallback) const {
  if (fallback && !hasAttr(name))
    return fallback;
  return attribute(name, Kind::String, "a string").string;
}

Ints Node::intsAttr(const char *name) const {
  return Ints(
      ArrayRef(attribute(name, Kind::Ints, "a list of integers").integers));
}

Ints Node::intsAttr(const char *name, int64_t size, int64_t fallback,
                    int64_t least) const {
  Ints values = hasAttr(name) ? intsAttr(name) : Ints();
  if (values.empty())
    return Ints(size, fallback);
  if (std::ssize(values) != size || llvm::any_of(values, [&](int64_t v) {
        return v < least || v > INT32_MAX;
      }))
    refuse("the attribute {} is {}, but must be {} numbers from {} to {}", name,
           pretty(toDims(values)), size, least, INT32_MAX);
  return values;
}

std::vector<double> Node::floatsAttr(const char *name) const {
  const auto &values = attribute(name, Kind::Floats, "a list of floats").reals;
  return {values.begin(), values.end()};
}

std::vector<std::string> Node::stringsAttr(const char *name) const {
  return attribute(name, Kind::Strings, "a list of strings").strings;
}

HostTensor Node::tensorAttr(const char *name) const {
  return importer.loader.load(attribute(name, Kind::Tensor, "a tensor").tensor);
}

DType Node::typeAttr(const char *name, std::optional<DType> fallback) const {
  if (fallback && intAttr(name, 0) == 0)
    return *fallback;
  return toDType(intAttr(name), text("the attribute {}", name));
}

size_t Node::choiceAttr(const char *name,
                        ArrayRef<const char *> choices) const {
  std::string value = stringAttr(name, choices.front()), all;
  for (auto [position, choice] : llvm::enumerate(choices)) {
    if (value == choice || value.empty())
      return position;
    all += (position ? ", " : "") + std::string(choice);
  }
  refuse("the attribute {} is \"{}\", but must be one of: {}", name, value,
         all);
}

std::optional<Dims> Node::dimsArgument(const char *name, size_t index) const {
  if (hasAttr(name))
    return toDims(intsAttr(name));
  return hasInput(index) ? std::optional(dimsInput(index)) : std::nullopt;
}

std::optional<Ints> Node::intsArgument(const char *name, size_t index) const {
  if (hasAttr(name))
    return intsAttr(name);
  return hasInput(index) ? std::optional(intsInput(index)) : std::nullopt;
}

//===- Subgraphs and outputs ----------------------------------------------===//

std::vector<Tensor> Node::inlineGraph(const char *name,
                                      ArrayRef<Tensor> arguments) {
  const GraphProto &graph = *attribute(name, Kind::Graph, "a graph").graph;
  std::vector<ValueInfoProto> inputs = graph.inputs;
  // Before IR version 4, every weight is listed as an input too.
  if (inputs.size() > arguments.size()) {
    llvm::StringSet<> weights;
    for (const TensorProto &weight : graph.initializers)
      weights.insert(weight.name);
    std::erase_if(inputs, [&](const ValueInfoProto &input) {
      return weights.contains(input.name);
    });
  }
  if (inputs.size() != arguments.size())
    refuse("the graph {} has {} inputs, but is given {}", name, inputs.size(),
           arguments.size());
  Scope inner = Scope::ofSubgraph(scope);
  for (auto [info, argument] : llvm::zip(inputs, arguments))
    inner.values[info.name] = argument;
  return importer.importGraph(graph, inner);
}

std::vector<Tensor> Node::apply(const char *type, ArrayRef<Tensor> inputs,
                                ArrayRef<AttributeProto> attributes,
                                size_t outputs) {
  NodeProto standard{.name = proto.name,
                     .type = type,
                     .outputs = std::vector<std::string>(outputs, "output"),
                     .attributes = attributes.vec()};
  Scope inner = Scope::ofSubgraph(scope);
  for (auto [index, input] : llvm::enumerate(inputs)) {
    standard.inputs.push_back(text("operand {} of {}", index, type));
    inner.values[standard.inputs.back()] = input;
  }
  Node node(importer, inner, standard);
  node.setOutput(0, findOperator(standard)->translate(node));
  return node.results;
}

void Node::setOutput(size_t index, const Tensor &value) {
  if (index < results.size())
    results[index] = value;
}

Tensor Node::setOutputs(ArrayRef<Tensor> values) {
  if (values.empty() || values.size() < outputCount())
    refuse("the node has {} outputs, but computes {}", outputCount(),
           values.size());
  for (auto [index, value] : llvm::enumerate(values))
    setOutput(index, value);
  return values.front();
}

} // namespace graphc::onnx

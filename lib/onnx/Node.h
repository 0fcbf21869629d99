// One ONNX node as its operator's translation sees it.
#pragma once

#include "lib/onnx/Proto.h"
#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

class Importer;
class Scope;

/// Accessors refuse what is missing or of the wrong kind.
class Node {
public:
  Node(Importer &importer, Scope &scope, const NodeProto &proto);

  const NodeProto &proto;
  GraphBuilder &builder;
  Importer &importer;

  /// The version of the node's domain.
  int64_t opset() const;

  size_t inputCount() const { return proto.inputs.size(); }
  bool hasInput(size_t index) const { return bool(optionalInput(index)); }
  Tensor optionalInput(size_t index) const;
  Tensor input(size_t index) const;
  /// A weight of 2- or 4-bit integers, as i8 or u8; absent for any other input.
  /// The other accessors refuse one, since its type would be lost.
  Tensor packedInput(size_t index) const;
  /// An input with `least` to `most` axes.
  Tensor inputOfRank(size_t index, int64_t least, int64_t most) const;
  Tensor inputOfRank(size_t index, int64_t rank) const {
    return inputOfRank(index, rank, rank);
  }
  /// An input of the form [N, C, spatial...].
  Tensor imageInput(size_t index) const {
    return inputOfRank(index, 3, INT64_MAX);
  }
  /// One or more inputs.
  std::vector<Tensor> allInputs() const;

  /// The values of inputs that decide a shape. One that is not known now must
  /// not be negative, and makes the program wait for it.
  Dims dimsInput(size_t index) const;
  Dim dimInput(size_t index) const;
  /// These must be known now.
  Dims knownDimsInput(size_t index) const;
  Ints intsInput(size_t index) const;
  int64_t intInput(size_t index) const;
  std::vector<double> floatsInput(size_t index) const;
  /// The elements, if the model alone says what they are.
  std::optional<Dims> peekDims(const Tensor &tensor) const;
  /// The same, if need be by specialising on the program's inputs.
  std::optional<Dims> tryDims(const Tensor &tensor) const;

  bool hasAttr(const char *name) const;
  int64_t intAttr(const char *name, std::optional<int64_t> fallback = {}) const;
  /// A count, which must be positive and of a sane size.
  int64_t countAttr(const char *name,
                    std::optional<int64_t> fallback = {}) const;
  double floatAttr(const char *name, std::optional<float> fallback = {}) const;
  std::string stringAttr(const char *name,
                         const char *fallback = nullptr) const;
  Ints intsAttr(const char *name) const;
  /// A list of `size` numbers of at least `least`, or else of `fallback`s.
  Ints intsAttr(const char *name, int64_t size, int64_t fallback,
                int64_t least) const;
  std::vector<double> floatsAttr(const char *name) const;
  std::vector<std::string> stringsAttr(const char *name) const;
  HostTensor tensorAttr(const char *name) const;
  DType typeAttr(const char *name, std::optional<DType> fallback = {}) const;
  /// The position of a string attribute among `choices`; the first by default.
  size_t choiceAttr(const char *name, ArrayRef<const char *> choices) const;

  /// A list that later opsets moved from an attribute to an input.
  std::optional<Dims> dimsArgument(const char *name, size_t index) const;
  std::optional<Ints> intsArgument(const char *name, size_t index) const;

  /// Imports the graph in an attribute, and gives its outputs.
  std::vector<Tensor> inlineGraph(const char *name, ArrayRef<Tensor> arguments);

  /// The first `outputs` outputs of the standard operator `type`.
  std::vector<Tensor> apply(const char *type, ArrayRef<Tensor> inputs,
                            ArrayRef<AttributeProto> attributes,
                            size_t outputs = 1);

  size_t outputCount() const { return proto.outputs.size(); }
  bool wantsOutput(size_t index) const {
    return index < outputCount() && !proto.outputs[index].empty();
  }
  /// For the outputs after the first, which the translation returns.
  void setOutput(size_t index, const Tensor &value);
  /// Sets one output for each value, and returns the first.
  Tensor setOutputs(ArrayRef<Tensor> values);
  ArrayRef<Tensor> outputs() const { return results; }

private:
  const AttributeProto &attribute(const char *name, AttributeProto::Kind kind,
                                  const char *kindName) const;
  [[noreturn]] void refuseInput(size_t index, const std::string &problem) const;

  Scope &scope;
  std::vector<Tensor> results;
};

} // namespace graphc::onnx

// Sequences, and the operators that make and read them.
#include "lib/onnx/Importer.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Sequence.h"

#include "mlir/IR/BuiltinOps.h"

namespace graphc::onnx {
namespace {

/// Its operands are the elements.
using SequenceOp = mlir::UnrealizedConversionCastOp;

/// The position in input `index`, at most `last`, or without one `last`.
int64_t positionInput(const Node &node, size_t index, int64_t length,
                      int64_t last) {
  int64_t given = node.hasInput(index) ? node.intInput(index) : last;
  if (given < -length || given > last || last < 0)
    refuse("a sequence of {} tensors has no position {}", length, given);
  return given < 0 ? given + length : given;
}

Tensor sequenceAt(Node &node) {
  std::vector<Tensor> elements = sequenceInput(node, 0);
  int64_t length = std::ssize(elements);
  node.input(1);
  return elements[positionInput(node, 1, length, length - 1)];
}

Tensor sequenceInsert(Node &node) {
  std::vector<Tensor> elements = sequenceInput(node, 0);
  int64_t length = std::ssize(elements);
  elements.insert(elements.begin() + positionInput(node, 2, length, length),
                  node.input(1));
  return makeSequence(node, elements);
}

Tensor sequenceErase(Node &node) {
  std::vector<Tensor> elements = sequenceInput(node, 0);
  int64_t length = std::ssize(elements);
  elements.erase(elements.begin() + positionInput(node, 1, length, length - 1));
  return makeSequence(node, elements);
}

Tensor sequenceLength(Node &node) {
  return scalarOf(node.builder, std::ssize(sequenceInput(node, 0)), DType::I64);
}

Tensor splitToSequence(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.intAttr("axis", 0));
  bool isListed = node.hasInput(1) && node.inputOfRank(1, 0, 1).rank() == 1;
  Dim extent = x.dim(axis),
      size = node.hasInput(1) && !isListed ? node.dimInput(1) : 1;
  requireLessEqual(node.builder, 1, size, "split must be positive");
  int64_t count =
      fixedExtent(isListed ? node.input(1).dim(0) : ceilDiv(extent, size),
                  "the number of parts");
  node.importer.loader.budget.spendNodes(count);
  if (isListed && count > 0)
    return makeSequence(node, node.apply("Split", {x, node.input(1)},
                                         node.proto.attributes, count));

  bool keepsAxis = node.hasInput(1) || node.intAttr("keepdims", 1);
  std::vector<Tensor> parts;
  for (int64_t index = 0; index < count; ++index) {
    Dim start = size * index;
    Tensor part =
        slice(x, axis, start, index + 1 < count ? size : extent - start);
    parts.push_back(keepsAxis ? part : squeeze(part, {axis}));
  }
  return makeSequence(node, parts);
}

Tensor concatFromSequence(Node &node) {
  std::vector<Tensor> elements = sequenceInput(node, 0);
  if (elements.empty())
    refuse("the sequence is empty, and has nothing to join");
  return node.intAttr("new_axis", 0)
             ? stack(elements, node.intAttr("axis"))
             : node.apply("Concat", elements, node.proto.attributes)[0];
}

} // namespace

Tensor makeSequence(const Node &node, ArrayRef<Tensor> elements) {
  refuseSequences(elements, "an element of a sequence");
  node.importer.loader.budget.spendNodes(std::ssize(elements) / 16);
  GraphBuilder &builder = node.builder;
  mlir::Type type =
      graph::getTensorType(builder.location.getContext(), Dims{0}, DType::F32);
  auto values =
      llvm::map_to_vector(elements, [](const Tensor &x) { return x.value(); });
  auto op = SequenceOp::create(builder.builder, builder.location,
                               mlir::TypeRange(type), mlir::ValueRange(values));
  return {builder, op.getResult(0)};
}

bool isSequence(const Tensor &value) {
  return value && value.value().getDefiningOp<SequenceOp>();
}

std::vector<Tensor> sequenceInput(const Node &node, size_t index) {
  Tensor sequence = node.input(index);
  if (!isSequence(sequence))
    refuse("input {} is a tensor, but must be a sequence", index);
  std::vector<Tensor> elements;
  for (mlir::Value element : sequence.value().getDefiningOp()->getOperands())
    elements.emplace_back(node.builder, element);
  return elements;
}

void refuseSequences(ArrayRef<Tensor> values, const char *what) {
  if (llvm::any_of(values, isSequence))
    refuse("a sequence is not supported as {}", what);
}

Operators sequenceOperators() {
  const char *known = "The position is known when compiling";
  return {
      {"ConcatFromSequence", concatFromSequence, "", kTakesSequences},
      {"SequenceAt", sequenceAt, known, kTakesSequences},
      {"SequenceConstruct",
       [](Node &node) { return makeSequence(node, node.allInputs()); }},
      {"SequenceEmpty", [](Node &node) { return makeSequence(node, {}); }},
      {"SequenceErase", sequenceErase, known, kTakesSequences},
      {"SequenceInsert", sequenceInsert, known, kTakesSequences},
      {"SequenceLength", sequenceLength, "", kTakesSequences},
      {"SplitToSequence", splitToSequence, "The number of parts is fixed"},
  };
}

} // namespace graphc::onnx

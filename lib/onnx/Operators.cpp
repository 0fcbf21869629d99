#include "lib/onnx/Operators.h"

#include "lib/onnx/Import.h"

#include <set>

namespace graphc::onnx {
namespace {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 27;

using Table = std::map<std::string, Operator>;

const Table &table() {
  static const Table all = [] {
    Table rows;
    for (auto family : {activationOperators,       attentionOperators,
                        contribAttentionOperators, contribLayerOperators,
                        controlOperators,          convolutionOperators,
                        elementwiseOperators,      generatorOperators,
                        indexingOperators,         matrixOperators,
                        normalizationOperators,    poolOperators,
                        quantizationOperators,     recurrentOperators,
                        reductionOperators,        resizeOperators,
                        samplingOperators,         selectionOperators,
                        sequenceOperators,         shapeOperators,
                        signalOperators,           sliceOperators})
      for (const Operator &row : family())
        rows.emplace(row.name, row);
    return rows;
  }();
  return all;
}

std::string qualifiedName(const NodeProto &node) {
  return node.domain.empty() ? node.type : node.domain + "." + node.type;
}

void checkOpset(const Opsets &opsets) {
  auto standard = opsets.find("");
  if (standard != opsets.end() &&
      (standard->second < kOldestOpset || standard->second > kNewestOpset))
    refuse("opset {} is not supported, only {} to {}: convert the model with "
           "onnx.version_converter",
           standard->second, kOldestOpset, kNewestOpset);
}

} // namespace

const Operator *findOperator(const NodeProto &node) {
  auto found = table().find(qualifiedName(node));
  return found == table().end() ? nullptr : &found->second;
}

void checkOperators(const ModelProto &model) {
  std::map<std::string, int64_t> unsupported;
  std::set<const FunctionProto *> called;
  std::vector<const GraphProto *> graphs{&model.graph};
  auto addSubgraphs = [&](ArrayRef<AttributeProto> attributes) {
    for (const AttributeProto &attribute : attributes)
      if (attribute.graph)
        graphs.push_back(attribute.graph.get());
  };
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const NodeProto &node : graphs[next]->nodes) {
      addSubgraphs(node.attributes);
      const FunctionProto *function = model.findFunction(node);
      if (!function && !findOperator(node))
        ++unsupported[qualifiedName(node)];
      if (function && called.insert(function).second) {
        graphs.push_back(&function->body);
        addSubgraphs(function->defaults);
      }
    }
  }

  std::string list;
  for (const auto &[name, count] : unsupported)
    list += text("{}{} ({} node{})", list.empty() ? "" : ", ", name, count,
                 count == 1 ? "" : "s");
  if (!list.empty())
    refuse("unsupported operator{}: {}", unsupported.size() == 1 ? "" : "s",
           list);
  checkOpset(model.opsets);
  for (const FunctionProto *function : called)
    checkOpset(function->opsets);
}

std::string describeOperators() {
  std::string page = text(R"(# ONNX operators

<!-- Generated from the tables in lib/onnx: see extending.md. -->

graphc reads opsets {} to {}, each with its own semantics, and the {} operators below. A model with any other
operator is refused with a list of them all. Local functions are inlined, and external data is mapped from the
model's folder.

## Types and shapes

- Tensors are bool, signed and unsigned integers of 8 to 64 bits, f16, bf16, f32 or f64. Strings, complex numbers, the
  2-, 4- and 8-bit packed or float formats, maps and optionals are refused. Weights of 2- and 4-bit
  integers may feed the operators that [dequantise](quantisation.md) them.
- A sequence must have a length that is known when compiling. It may pass through functions, but not be an input or an
  output of the model, or of [control flow](control-flow.md#limits) that depends on data.
- An input that *decides a shape* (a target shape, axes, pads, scales) may be a constant or any arithmetic on shapes,
  with symbolic extents. If it is an input of the model, `graphc run` compiles for its value. Sizes, but not axes,
  steps or scales, may also be [computed on the device](control-flow.md).
- What cannot be proved of symbolic extents, such as two of them being equal, is checked when the program runs.
- The shapes that a file declares for outputs and intermediate values are ignored.

## Operators

A *fixed* extent is one that is not symbolic.

| Operator | Limits |
| --- | --- |
)",
                          kOldestOpset, kNewestOpset, table().size());
  for (const auto &[name, row] : table())
    page += text("| {} | {} |\n", name, row.note);
  return page + R"(
[Extending graphc](extending.md) says how to add an operator.
)";
}

} // namespace graphc::onnx

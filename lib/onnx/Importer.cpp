#include "lib/onnx/Importer.h"

#include "dialects/graph/SourceNodes.h"
#include "lib/onnx/NodeOrder.h"
#include "lib/onnx/Operators.h"

namespace graphc::onnx {

std::vector<Tensor> Importer::importGraph(const GraphProto &graph,
                                          Scope &scope) {
  if (scope.depth > kMaxNesting)
    refuse("functions and subgraphs are nested more than {} deep; a function "
           "may not call itself",
           kMaxNesting);
  loader.budget.spendNodes(1 + graph.nodes.size() + graph.initializers.size() +
                           graph.outputs.size());
  for (const TensorProto &initializer : graph.initializers)
    scope.initializers[initializer.name] = &initializer;
  mlir::Location outer = builder.location;
  for (const NodeProto *node : orderNodes(graph))
    importNode(*node, scope);
  builder.location = outer;

  std::vector<Tensor> outputs;
  for (const ValueInfoProto &output : graph.outputs) {
    outputs.push_back(lookup(scope, output.name));
    if (!outputs.back())
      refuse("the output \"{}\" is an input that was left out", output.name);
  }
  return outputs;
}

Tensor Importer::lookup(Scope &scope, const std::string &name) {
  for (Scope *at = &scope; at; at = at->parent) {
    if (auto found = at->values.find(name); found != at->values.end())
      return found->second;
    if (const TensorProto *initializer = at->initializers.lookup(name)) {
      // A weight outlives the branch or the loop that first uses it.
      mlir::OpBuilder::InsertionGuard restore(builder.builder);
      builder.builder.setInsertionPointToEnd(entry);
      return at->values[name] = constant(builder, loader.load(*initializer));
    }
  }
  refuse("\"{}\" is not an input, a weight or the output of a node", name);
}

void Importer::importNode(const NodeProto &proto, Scope &scope) {
  builder.location = graph::getNodeLocation(
      builder.builder.getContext(), {scope.prefix + proto.name, proto.type});
  // A node counts for more if it has very many inputs or a very long name.
  loader.budget.spendNodes(proto.inputs.size() / 16 +
                           (scope.prefix.size() + proto.name.size()) / 256);

  Node node(*this, scope, proto);
  if (const FunctionProto *function = model.findFunction(proto)) {
    const auto &parameters = function->body.inputs;
    if (node.inputCount() > parameters.size())
      refuse("the function has {} inputs, but is given {}", parameters.size(),
             node.inputCount());
    Scope body = Scope::ofFunction(*function, proto, scope);
    for (auto [index, parameter] : llvm::enumerate(parameters))
      body.values[parameter.name] = node.optionalInput(index);
    node.setOutputs(importGraph(function->body, body));
  } else {
    node.setOutput(0, findOperator(proto)->translate(node));
  }

  for (auto [name, value] : llvm::zip(proto.outputs, node.outputs())) {
    if (name.empty())
      continue;
    if (!value)
      refuse("the output \"{}\" is not supported", name);
    scope.values[name] = evaluator.simplify(value);
  }
}

} // namespace graphc::onnx

#include "lib/onnx/NodeOrder.h"

#include "lib/onnx/Refusal.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace graphc::onnx {
namespace {

using Names = std::vector<llvm::StringRef>;

Names namesReadBy(const NodeProto &node);

/// The names that a subgraph takes from the graphs around it.
Names capturedNames(const GraphProto &graph) {
  llvm::StringSet<> local;
  Names names;
  for (const ValueInfoProto &input : graph.inputs)
    local.insert(input.name);
  for (const TensorProto &initializer : graph.initializers)
    local.insert(initializer.name);
  for (const NodeProto &node : graph.nodes) {
    local.insert_range(node.outputs);
    llvm::append_range(names, namesReadBy(node));
  }
  for (const ValueInfoProto &output : graph.outputs)
    names.push_back(output.name);
  llvm::erase_if(names,
                 [&](llvm::StringRef name) { return local.contains(name); });
  return names;
}

Names namesReadBy(const NodeProto &node) {
  Names names(node.inputs.begin(), node.inputs.end());
  for (const AttributeProto &attribute : node.attributes)
    if (attribute.graph)
      llvm::append_range(names, capturedNames(*attribute.graph));
  return names;
}

class Sorter {
public:
  explicit Sorter(const GraphProto &graph) : nodes(graph.nodes) {
    for (auto [index, node] : llvm::enumerate(nodes))
      for (const std::string &output : node.outputs)
        if (!output.empty() && !producers.try_emplace(output, index).second)
          refuse("two nodes have the output \"{}\"", output);
    for (const NodeProto &node : nodes)
      sources.push_back(producersOf(namesReadBy(node)));
  }

  std::vector<size_t> producersOf(const Names &names) const {
    std::vector<size_t> indices;
    for (llvm::StringRef name : names)
      if (auto found = producers.find(name); found != producers.end())
        indices.push_back(found->second);
    return indices;
  }

  /// `roots` and what they depend on, in post-order.
  std::vector<size_t> visit(const std::vector<size_t> &roots) const {
    enum State : char { New, Open, Done };
    std::vector<State> states(nodes.size(), New);
    std::vector<size_t> order, stack(roots.rbegin(), roots.rend());
    while (!stack.empty()) {
      size_t index = stack.back();
      if (states[index] != New) {
        if (std::exchange(states[index], Done) == Open)
          order.push_back(index);
        stack.pop_back();
        continue;
      }
      states[index] = Open;
      for (size_t source : sources[index]) {
        if (states[source] == Open)
          refuse("the graph has a cycle through node \"{}\"",
                 nodes[source].name);
        stack.push_back(source);
      }
    }
    return order;
  }

private:
  const std::vector<NodeProto> &nodes;
  llvm::StringMap<size_t> producers;
  std::vector<std::vector<size_t>> sources;
};

} // namespace

std::vector<const NodeProto *> orderNodes(const GraphProto &graph) {
  Sorter sorter(graph);
  Names outputs;
  for (const ValueInfoProto &output : graph.outputs)
    outputs.push_back(output.name);
  std::vector<size_t> live = sorter.visit(sorter.producersOf(outputs));
  llvm::sort(live);
  std::vector<const NodeProto *> ordered;
  for (size_t index : sorter.visit(live))
    ordered.push_back(&graph.nodes[index]);
  return ordered;
}

} // namespace graphc::onnx

#include "lib/onnx/Budget.h"

#include "lib/onnx/Refusal.h"
#include "lib/support/DimSize.h"
#include "lib/support/Limits.h"

namespace graphc::onnx {
namespace {

/// Counts the nodes of a graph with its calls written out, and its loops not.
class NodeCounter {
public:
  explicit NodeCounter(const ModelProto &model) : model(model) {}

  /// What is too deep, or calls itself, is left for the importer to refuse.
  int64_t count(const GraphProto &graph, int depth) {
    auto [entry, isNew] = counts.try_emplace(&graph, 0);
    if (!isNew || depth > kMaxNesting)
      return entry->second;
    int64_t total = std::ssize(graph.nodes);
    for (const NodeProto &node : graph.nodes) {
      if (const FunctionProto *function = model.findFunction(node))
        total += count(function->body, depth + 1);
      for (const AttributeProto &attribute : node.attributes)
        total += attribute.graph ? count(*attribute.graph, depth + 1) : 0;
    }
    Budget().spendNodes(total);
    return entry->second = total;
  }

private:
  const ModelProto &model;
  std::map<const GraphProto *, int64_t> counts;
};

} // namespace

void checkSize(llvm::ArrayRef<int64_t> shape, const std::string &subject) {
  if (shape.size() > limits::kRank)
    refuse("{} has {} axes, and at most {} are supported", subject,
           shape.size(), limits::kRank);
  double count = 1;
  for (int64_t extent : shape)
    count *= double(std::max<int64_t>(extent, 1));
  if (count > limits::kElements)
    refuse("{} is too large: it has {:.3g} elements", subject, count);
}

void checkResultSize(llvm::ArrayRef<Dim> shape) {
  llvm::SmallVector<int64_t> least;
  for (const Dim &extent : shape)
    least.push_back(extent.isConstant() ? extent.value() : 1);
  checkSize(least, "the result");
  if (!canMultiply(shape))
    refuse("the extents of the result are expressions too long to compute "
           "with\nnote: give the inputs fixed extents");
}

void checkNodeCount(const ModelProto &model) {
  NodeCounter(model).count(model.graph, 0);
}

void Budget::spendNodes(int64_t count) {
  if ((nodes += count) > limits::kNodes)
    refuse("the model has more than {} nodes and operations once its functions "
           "and loops are written out",
           limits::kNodes);
}

void Budget::spendElements(double count, const std::string &subject) {
  if ((elements += count) > limits::kComputedElements)
    refuse("{} is too large to compute while the model is read: all such "
           "constants together may take {} elements or steps",
           subject, limits::kComputedElements);
}

} // namespace graphc::onnx

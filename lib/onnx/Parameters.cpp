#include "lib/onnx/Parameters.h"

#include "lib/onnx/Refusal.h"
#include "lib/onnx/TensorLoader.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"

namespace graphc::onnx {
namespace {

/// How many of a node's first inputs are data.
size_t dataInputs(const NodeProto &node) {
  return llvm::StringSwitch<size_t>(node.type)
      .Case("BatchNormalization", 3)
      .Cases({"Clip", "Dropout", "Pad", "Pow", "Resize", "Upsample"}, 1)
      .Cases({"DequantizeLinear", "QuantizeLinear"}, 1)
      .Cases({"OneHot", "Range"}, 0)
      .Default(node.inputs.size());
}

void findData(const GraphProto &graph, llvm::StringSet<> &names) {
  for (const NodeProto &node : graph.nodes) {
    names.insert_range(
        llvm::ArrayRef(node.inputs).take_front(dataInputs(node)));
    for (const AttributeProto &attribute : node.attributes)
      if (attribute.graph)
        findData(*attribute.graph, names);
  }
}

} // namespace

llvm::Expected<std::map<std::string, Initializer>>
loadFloatInitializers(std::shared_ptr<const void> owner, llvm::StringRef bytes,
                      std::optional<std::string> folder) try {
  GraphProto graph = readModel(bytes).graph;
  llvm::StringSet<> data;
  findData(graph, data);
  TensorLoader loader(std::move(owner), std::move(folder));
  std::map<std::string, Initializer> found;
  for (const TensorProto &proto : graph.initializers) {
    if (loader.loadPacked(proto))
      continue;
    HostTensor value = loader.load(proto);
    if (isFloat(value.dtype()))
      found[proto.name] = {value,
                           value.rank() > 0 && data.contains(proto.name)};
  }
  return found;
} catch (const Refusal &refusal) {
  return llvm::createStringError(refusal.message);
}

} // namespace graphc::onnx

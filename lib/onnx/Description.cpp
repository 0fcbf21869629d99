// The field numbers are those of onnx.proto.
#include "lib/onnx/Description.h"

#include "lib/onnx/TensorLoader.h"
#include "lib/onnx/Wire.h"

using llvm::StringRef;

namespace graphc::onnx {
namespace {

using Metadata = graphc::Model::Metadata;
using Port = graphc::Model::Port;

/// Fills in two fields of a message, which hold strings.
void readStrings(StringRef message, std::pair<uint32_t, std::string &> first,
                 std::pair<uint32_t, std::string &> second) {
  forEachField(message, [&](Field &field) {
    if (field.number() == first.first)
      first.second = field.string();
    else if (field.number() == second.first)
      second.second = field.string();
  });
}

Metadata readMetadata(StringRef bytes) {
  Metadata metadata;
  forEachField(bytes, [&](Field &field) {
    std::string key, value;
    switch (field.number()) {
    case 2:
      metadata.producer = field.string();
      break;
    case 4:
      metadata.domain = field.string();
      break;
    case 5:
      metadata.version = field.integer();
      break;
    case 6:
      metadata.description = field.string();
      break;
    case 7:
      readStrings(field.bytes(), {2, metadata.graphName},
                  {10, metadata.graphDescription});
      break;
    case 14:
      readStrings(field.bytes(), {1, key}, {2, value});
      metadata.custom[key] = value;
      break;
    }
  });
  return metadata;
}

Port toPort(const ValueInfoProto &info, const char *kind) {
  Port port{info.name};
  if (info.elementType != 0)
    port.dtype =
        toDType(info.elementType, text("the {} \"{}\"", kind, info.name));
  if (!info.shape)
    return port;
  std::vector<graphc::Model::Extent> &shape = port.shape.emplace();
  for (const auto &[extent, symbol] : *info.shape)
    shape.push_back({std::max<int64_t>(extent, -1), symbol});
  return port;
}

bool isExternal(const TensorProto &tensor) {
  if (tensor.isSparse)
    return tensor.bytes.contains("location");
  bool external = false;
  forEachField(tensor.bytes, [&](Field &field) {
    if (field.number() == 14)
      external = field.integer() == 1;
  });
  return external;
}

class ExternalTensors {
public:
  explicit ExternalTensors(std::optional<std::string> folder)
      : loader(nullptr, std::move(folder)) {}

  void visit(const TensorProto &tensor) {
    if (isExternal(tensor))
      found.push_back(loader.load(tensor));
  }
  void visit(llvm::ArrayRef<AttributeProto> attributes) {
    for (const AttributeProto &attribute : attributes) {
      visit(attribute.tensor);
      if (attribute.graph)
        visit(*attribute.graph);
    }
  }
  void visit(const GraphProto &graph) {
    for (const TensorProto &initializer : graph.initializers)
      visit(initializer);
    for (const NodeProto &node : graph.nodes)
      visit(node.attributes);
  }

  std::vector<HostTensor> found;

private:
  TensorLoader loader;
};

} // namespace

llvm::Expected<Description> describeModel(StringRef bytes) try {
  Description description{.metadata = readMetadata(bytes)};
  GraphProto graph = readModel(bytes).graph;
  for (const ValueInfoProto &input : graph.inputs)
    description.inputs.push_back(toPort(input, "input"));
  for (const ValueInfoProto &output : graph.outputs) {
    if (output.elementType == 0)
      description.untyped.push_back(description.outputs.size());
    description.outputs.push_back(toPort(output, "output"));
  }
  return description;
} catch (const Refusal &refusal) {
  return llvm::createStringError(refusal.message);
}

llvm::Expected<std::vector<HostTensor>>
loadExternalTensors(StringRef bytes, std::optional<std::string> folder) try {
  ModelProto model = readModel(bytes);
  ExternalTensors tensors(std::move(folder));
  tensors.visit(model.graph);
  for (const auto &[name, function] : model.functions) {
    tensors.visit(function.body);
    tensors.visit(function.defaults);
  }
  return std::move(tensors.found);
} catch (const Refusal &refusal) {
  return llvm::createStringError(refusal.message);
}

} // namespace graphc::onnx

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

void addLocations(StringRef tensor, bool isSparse,
                  std::set<std::string> &locations) {
  forEachField(tensor, [&](Field &field) {
    // A sparse tensor holds two others: its values and its indices.
    if (isSparse && (field.number() == 1 || field.number() == 2)) {
      addLocations(field.bytes(), /*isSparse=*/false, locations);
    } else if (!isSparse && field.number() == 13) {
      // A path is bytes, whether or not they are text.
      StringRef key, value;
      forEachField(field.bytes(), [&](Field &part) {
        if (part.number() <= 2)
          (part.number() == 1 ? key : value) = part.bytes();
      });
      if (key == "location")
        locations.insert(value.str());
    }
  });
}

class ExternalTensors {
public:
  explicit ExternalTensors(const ModelProto &model) {
    visit(model.graph);
    for (const auto &[name, function] : model.functions) {
      visit(function.body);
      visit(function.defaults);
    }
  }

  std::vector<TensorProto> found;

private:
  void visit(const TensorProto &tensor) {
    if (isExternal(tensor))
      found.push_back(tensor);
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
};

} // namespace

llvm::Expected<Description> describeModel(StringRef bytes) try {
  Description description{.metadata = readMetadata(bytes)};
  ModelProto model = readModel(bytes);
  ExternalTensors external(model);
  for (const TensorProto &tensor : external.found)
    addLocations(tensor.bytes, tensor.isSparse, description.externalFiles);
  const GraphProto &graph = model.graph;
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
  ExternalTensors external(readModel(bytes));
  TensorLoader loader(nullptr, std::move(folder));
  std::vector<HostTensor> tensors;
  tensors.reserve(external.found.size());
  for (const TensorProto &tensor : external.found)
    tensors.push_back(loader.load(tensor));
  return tensors;
} catch (const Refusal &refusal) {
  return llvm::createStringError(refusal.message);
}

} // namespace graphc::onnx

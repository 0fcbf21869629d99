// The field numbers are those of onnx.proto.
#include "lib/onnx/Proto.h"

#include "lib/onnx/Wire.h"
#include "lib/support/Limits.h"

using llvm::StringRef;

namespace graphc::onnx {
namespace {

/// Where in the file a reader is.
struct Place {
  /// Two bytes of a file can stand for hundreds in memory.
  void count() const {
    if (++messages > limits::kMessages)
      refuse("the file has more than {} nodes, attributes, weights and ports",
             limits::kMessages);
  }
  Place deeper() const { return {messages, depth + 1}; }

  int64_t &messages;
  int depth = 0;
};

GraphProto readGraph(StringRef bytes, Place place);

std::string readDomain(Field &field) {
  std::string domain = field.string();
  return domain == "ai.onnx" ? "" : domain;
}

TensorProto readSparseTensor(StringRef bytes) {
  TensorProto tensor{.bytes = bytes, .isSparse = true};
  forEachField(bytes, [&](Field &field) {
    if (field.number() == 1)
      tensor.name = readTensor(field.bytes()).name;
  });
  return tensor;
}

AttributeProto readAttribute(StringRef bytes, Place place) {
  place.count();
  AttributeProto attribute;
  forEachField(bytes, [&](Field &field) {
    switch (field.number()) {
    case 1:
      attribute.name = field.string();
      break;
    case 2:
      attribute.real = field.real();
      break;
    case 3:
      attribute.integer = field.integer();
      break;
    case 4:
      attribute.string = field.string();
      break;
    case 5:
      attribute.tensor = readTensor(field.bytes());
      break;
    case 6:
      attribute.graph = std::make_shared<GraphProto>(
          readGraph(field.bytes(), place.deeper()));
      break;
    case 7:
      field.appendFloats(attribute.reals);
      break;
    case 8:
      field.appendIntegers(attribute.integers);
      break;
    case 9:
      attribute.strings.push_back(field.string());
      break;
    case 20:
      attribute.kind = AttributeProto::Kind(field.integer());
      break;
    case 21:
      attribute.reference = field.string();
      break;
    case 22:
      attribute.tensor = readSparseTensor(field.bytes());
      break;
    }
  });
  return attribute;
}

NodeProto readNode(StringRef bytes, Place place) {
  NodeProto node;
  forEachField(bytes, [&](Field &field) {
    switch (field.number()) {
    case 1:
      node.inputs.push_back(field.string());
      break;
    case 2:
      node.outputs.push_back(field.string());
      break;
    case 3:
      node.name = field.string();
      break;
    case 4:
      node.type = field.string();
      break;
    case 5:
      node.attributes.push_back(readAttribute(field.bytes(), place));
      break;
    case 7:
      node.domain = readDomain(field);
      break;
    case 8:
      node.overload = field.string();
      break;
    }
  });
  for (const std::string &output : node.outputs)
    if (node.name.empty())
      node.name = output;
  return node;
}

std::vector<ValueInfoProto::Axis> readShape(StringRef bytes) {
  std::vector<ValueInfoProto::Axis> shape;
  forEachField(bytes, [&](Field &entry) {
    if (entry.number() != 1)
      return;
    ValueInfoProto::Axis &axis = shape.emplace_back();
    forEachField(entry.bytes(), [&](Field &field) {
      if (field.number() == 1)
        axis.extent = field.integer();
      else if (field.number() == 2)
        axis.symbol = field.string();
    });
  });
  return shape;
}

void readType(StringRef bytes, ValueInfoProto &info) {
  forEachField(bytes, [&](Field &kind) {
    switch (kind.number()) {
    case 1:
      forEachField(kind.bytes(), [&](Field &field) {
        if (field.number() == 1)
          info.elementType = field.integer();
        else if (field.number() == 2)
          info.shape = readShape(field.bytes());
      });
      break;
    case 4:
      info.otherKind = "a sequence";
      break;
    case 5:
      info.otherKind = "a map";
      break;
    case 8:
      info.otherKind = "a sparse tensor";
      break;
    case 9:
      info.otherKind = "an optional";
      break;
    }
  });
}

ValueInfoProto readValueInfo(StringRef bytes) {
  ValueInfoProto info;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == 1)
      info.name = field.string();
    else if (field.number() == 2)
      readType(field.bytes(), info);
  });
  return info;
}

GraphProto readGraph(StringRef bytes, Place place) {
  if (place.depth > kMaxNesting)
    refuse("subgraphs are nested more than {} deep", kMaxNesting);
  GraphProto graph;
  forEachField(bytes, [&](Field &field) {
    place.count();
    switch (field.number()) {
    case 1:
      graph.nodes.push_back(readNode(field.bytes(), place));
      break;
    case 5:
      graph.initializers.push_back(readTensor(field.bytes()));
      break;
    case 11:
      graph.inputs.push_back(readValueInfo(field.bytes()));
      break;
    case 12:
      graph.outputs.push_back(readValueInfo(field.bytes()));
      break;
    case 15:
      graph.initializers.push_back(readSparseTensor(field.bytes()));
      break;
    }
  });
  return graph;
}

void readOpset(StringRef bytes, Opsets &opsets) {
  std::string domain;
  int64_t version = 0;
  forEachField(bytes, [&](Field &field) {
    if (field.number() == 1)
      domain = readDomain(field);
    else if (field.number() == 2)
      version = field.integer();
  });
  opsets[domain] = version;
}

void readFunction(StringRef bytes, ModelProto &model, Place place) {
  FunctionProto function;
  std::string domain, name, overload;
  forEachField(bytes, [&](Field &field) {
    place.count();
    switch (field.number()) {
    case 1:
      name = field.string();
      break;
    case 4:
      function.body.inputs.push_back({field.string()});
      break;
    case 5:
      function.body.outputs.push_back({field.string()});
      break;
    case 7:
      function.body.nodes.push_back(readNode(field.bytes(), place));
      break;
    case 9:
      readOpset(field.bytes(), function.opsets);
      break;
    case 10:
      domain = readDomain(field);
      break;
    case 11:
      function.defaults.push_back(readAttribute(field.bytes(), place));
      break;
    case 13:
      overload = field.string();
      break;
    }
  });
  model.functions[{domain, name, overload}] = std::move(function);
}

} // namespace

const FunctionProto *ModelProto::findFunction(const NodeProto &node) const {
  auto found = functions.find({node.domain, node.type, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

TensorProto readTensor(StringRef bytes) {
  TensorProto tensor{.bytes = bytes};
  forEachField(bytes, [&](Field &field) {
    if (field.number() == 8)
      tensor.name = field.string();
  });
  return tensor;
}

ModelProto readModel(StringRef bytes) {
  ModelProto model;
  bool hasGraph = false;
  int64_t messages = 0;
  Place place{messages};
  forEachField(bytes, [&](Field &field) {
    switch (field.number()) {
    case 7:
      model.graph = readGraph(field.bytes(), place);
      hasGraph = true;
      break;
    case 8:
      readOpset(field.bytes(), model.opsets);
      break;
    case 25:
      readFunction(field.bytes(), model, place);
      break;
    }
  });
  if (!hasGraph)
    refuse("the file has no graph: it is cut short, or is not an ONNX model");
  if (model.opsets.empty())
    refuse("the file names no opset: it is cut short, or is not an ONNX model");
  return model;
}

} // namespace graphc::onnx

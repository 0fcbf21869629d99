#include "lib/onnx/Contrib.h"

namespace graphc::onnx {

using Kind = AttributeProto::Kind;

void refuseOtherAttributes(const Node &node, ArrayRef<llvm::StringRef> known) {
  for (const AttributeProto &attribute : node.proto.attributes) {
    const char *name = attribute.name.c_str();
    if (llvm::is_contained(known, attribute.name) || !node.hasAttr(name))
      continue;
    bool isOff =
        attribute.kind == Kind::Int
            ? node.intAttr(name) == 0
            : attribute.kind == Kind::String && node.stringAttr(name) == "NONE";
    if (!isOff)
      refuse("the attribute {} is not supported", name);
  }
}

void refuseInputs(const Node &node, ArrayRef<NamedInput> inputs, size_t count) {
  for (auto [index, name] : inputs)
    if (node.hasInput(index))
      refuse("the input {} is not supported", name);
  for (size_t index = count; index < node.inputCount(); ++index)
    if (node.hasInput(index))
      refuse("input {} (\"{}\") is not supported", index,
             node.proto.inputs[index]);
}

AttributeProto intAttribute(const char *name, int64_t value) {
  return {.name = name, .kind = Kind::Int, .integer = value};
}

AttributeProto floatAttribute(const char *name, double value) {
  return {.name = name, .kind = Kind::Float, .real = float(value)};
}

} // namespace graphc::onnx

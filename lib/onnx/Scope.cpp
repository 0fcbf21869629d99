#include "lib/onnx/Scope.h"

namespace graphc::onnx {

Scope Scope::ofSubgraph(Scope &outer) {
  Scope scope(outer.opsets);
  scope.parent = &outer;
  scope.depth = outer.depth + 1;
  scope.prefix = outer.prefix;
  scope.callAttributes = outer.callAttributes;
  return scope;
}

Scope Scope::ofFunction(const FunctionProto &function, const NodeProto &call,
                        const Scope &caller) {
  Scope scope(function.opsets);
  scope.opsets.insert(caller.opsets.begin(), caller.opsets.end());
  scope.depth = caller.depth + 1;
  scope.prefix = caller.prefix + call.name + "/";
  for (const AttributeProto &fallback : function.defaults)
    scope.callAttributes[fallback.name] = &fallback;
  for (const AttributeProto &given : call.attributes)
    if (const AttributeProto *value = caller.findAttribute(call, given.name))
      scope.callAttributes[given.name] = value;
  return scope;
}

int64_t Scope::opset(const std::string &domain) const {
  auto found = opsets.find(domain);
  if (found == opsets.end())
    refuse("the model names no opset for the domain \"{}\"",
           domain.empty() ? "ai.onnx" : domain);
  return found->second;
}

const AttributeProto *Scope::findAttribute(const NodeProto &node,
                                           llvm::StringRef name) const {
  for (const AttributeProto &attribute : node.attributes) {
    if (attribute.name != name)
      continue;
    if (attribute.reference.empty())
      return &attribute;
    auto found = callAttributes.find(attribute.reference);
    return found == callAttributes.end() ? nullptr : found->second;
  }
  return nullptr;
}

} // namespace graphc::onnx

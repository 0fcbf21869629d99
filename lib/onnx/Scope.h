// The names that a graph, a subgraph or a function's body can see.
#pragma once

#include "lib/onnx/Proto.h"
#include "lib/onnx/Tensor.h"

#include "llvm/ADT/StringMap.h"

namespace graphc::onnx {

class Scope {
public:
  explicit Scope(const Opsets &opsets) : opsets(opsets) {}
  /// Sees the values and attributes of `outer`.
  static Scope ofSubgraph(Scope &outer);
  /// Sees only the attributes of `call`, a node in `caller`.
  static Scope ofFunction(const FunctionProto &function, const NodeProto &call,
                          const Scope &caller);

  int64_t opset(const std::string &domain) const;
  /// Follows a reference to the caller's attribute. Null if there is none.
  const AttributeProto *findAttribute(const NodeProto &node,
                                      llvm::StringRef name) const;

  /// A function's argument that the caller left out is an absent tensor.
  llvm::StringMap<Tensor> values;
  /// These become values when they are first used.
  llvm::StringMap<const TensorProto *> initializers;
  Scope *parent = nullptr;
  int depth = 0;
  /// Goes before the names of nodes, to say which call they belong to.
  std::string prefix;

private:
  Opsets opsets;
  std::map<std::string, const AttributeProto *> callAttributes;
};

} // namespace graphc::onnx

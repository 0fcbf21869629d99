// What the operators of onnxruntime's domain, com.microsoft, share. Most are
// standard operators with something before and after. They gain attributes and
// inputs without a new version, so each refuses those that it does not know.
#pragma once

#include "lib/onnx/Node.h"

namespace graphc::onnx {

/// An integer attribute of 0 and the string "NONE" count as absent.
void refuseOtherAttributes(const Node &node, ArrayRef<llvm::StringRef> known);

struct NamedInput {
  size_t index;
  const char *name;
};
/// Refuses these inputs, and any after the first `count`.
void refuseInputs(const Node &node, ArrayRef<NamedInput> inputs,
                  size_t count = SIZE_MAX);

/// Our own attribute of Attention: the mask hides no row whole, so nothing has
/// to look for one.
inline constexpr const char *kEveryRowSees = "graphc.every_row_sees";

AttributeProto intAttribute(const char *name, int64_t value);
AttributeProto floatAttribute(const char *name, double value);

} // namespace graphc::onnx

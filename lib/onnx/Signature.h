// The inputs of a model: as declared, and under the user's options.
#pragma once

#include "lib/onnx/Import.h"
#include "lib/onnx/Proto.h"

namespace graphc::onnx {

std::vector<InputInfo> declaredInputs(const GraphProto &graph);

/// The inputs that become the program's arguments, each with its shape.
std::vector<InputInfo> resolveInputs(llvm::ArrayRef<InputInfo> declared,
                                     const ImportOptions &options);

} // namespace graphc::onnx

// What a file says of itself, beyond what is compiled.
#pragma once

#include "graphc/model.hpp"
#include "lib/support/HostTensor.h"

#include "llvm/Support/Error.h"

#include <set>

namespace graphc::onnx {

struct Description {
  /// With those that have an initialiser.
  std::vector<graphc::Model::Port> inputs;
  std::vector<graphc::Model::Port> outputs;
  /// The outputs whose element type the file leaves out.
  std::vector<size_t> untyped;
  graphc::Model::Metadata metadata;
  /// Where external data is, from the model's folder.
  std::set<std::string> externalFiles;
};

llvm::Expected<Description> describeModel(llvm::StringRef bytes);

/// Maps every tensor whose elements are in another file of `folder`.
llvm::Expected<std::vector<HostTensor>>
loadExternalTensors(llvm::StringRef bytes, std::optional<std::string> folder);

} // namespace graphc::onnx

// The initialisers of a model, as weights to train.
#pragma once

#include "lib/support/HostTensor.h"

#include "llvm/Support/Error.h"

#include <map>
#include <optional>

namespace graphc::onnx {

struct Initializer {
  /// It may borrow the file's bytes.
  HostTensor value;
  /// Whether it has axes, and some node reads it as data: not as a setting,
  /// such as a resize's scales, or as the statistics of a batch norm.
  bool isWeight;
};

/// The main graph's initialisers of floats, by name.
llvm::Expected<std::map<std::string, Initializer>>
loadFloatInitializers(std::shared_ptr<const void> owner, llvm::StringRef bytes,
                      std::optional<std::string> folder);

} // namespace graphc::onnx

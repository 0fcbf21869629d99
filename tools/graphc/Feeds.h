// The tensors of `-i`, matched with a model's inputs.
#pragma once

#include "tools/graphc/Model.h"

namespace graphc::cli {

using Feeds = std::map<std::string, HostTensor>;

/// Has a tensor of the right type and a possible shape for every input that
/// needs one.
llvm::Expected<Feeds> readFeeds(const Model &model, const Options &options);

/// The options with which to import `model` for one run. Extents that neither
/// the model nor the command line bounds are those of `feeds`.
llvm::Expected<onnx::ImportOptions>
specialise(const Model &model, const Feeds &feeds, const Options &options);

} // namespace graphc::cli

// --tune
#pragma once

#include "tools/graphc/Commands.h"

namespace graphc::cli {

/// A value for `PipelineOptions::tune` that tunes on --device, shows progress,
/// and says what it did.
std::function<llvm::Error(mlir::ModuleOp)> makeTuner(const std::string &device,
                                                     double budgetSeconds);

} // namespace graphc::cli

// Which outputs of a program can be written in place.
#pragma once

#include "lib/jit/Program.h"

namespace graphc::trace {

/// Prepares the kernels of `fused`, which is in `Phase::Optimized`, that could
/// write an output over an input that they read, and lists those pairs.
std::vector<Overwrite> allowUpdates(compiler::Ir &fused, const Target &target);

/// `plan` was compiled from `fused`, after `allowUpdates` gave `allowed`.
std::vector<Overwrite> findOverwrites(const compiler::Ir &fused,
                                      const runtime::Plan &plan,
                                      llvm::ArrayRef<Overwrite> allowed);

} // namespace graphc::trace

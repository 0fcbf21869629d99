// Which outputs of a program can be written in place.
#pragma once

#include "lib/jit/Program.h"

namespace graphc::trace {

/// `fused` is in `Phase::Optimized`, and `plan` was compiled from it.
std::vector<Overwrite> findOverwrites(const compiler::Ir &fused,
                                      const runtime::Plan &plan,
                                      const Target &target);

} // namespace graphc::trace

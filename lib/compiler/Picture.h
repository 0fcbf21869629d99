// A picture of what fused.
#pragma once

#include "lib/compiler/Ir.h"

namespace graphc::compiler {

/// Graphviz text for a program in `Phase::Optimized`: a box for each fusion,
/// with its source nodes and the reason why it ends, and a type on each edge.
/// Weights are left out.
std::string drawFusions(const Ir &optimized);

} // namespace graphc::compiler

// The graph dialect's ops for gradients.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {
enum class AttentionOperand : uint8_t { Query, Key, Value };
} // namespace graphc::graph

#define GET_OP_CLASSES
#include "dialects/graph/GradientOps.h.inc"

// How long a thread may loop, and which elementwise ops use some of that.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::emit {

/// lavapipe 22.3 silently ends an invocation's loops after 65,535 iterations in
/// all, and on a GPU so long an invocation risks the watchdog. The test that
/// leaves a loop counts as one more.
inline constexpr int64_t kMaxIterations = 65000;

/// The most iterations that one element of an elementwise op takes. It is 0 for
/// all but powers of integers, remainders of floats and emulated divisions.
int64_t iterationsPerElement(mlir::Operation *op, const Target &target);

} // namespace graphc::emit

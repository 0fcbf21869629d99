// The random generator, composed from integer ops.
#pragma once

#include "dialects/graph/GraphBuilder.h"

namespace graphc::trace {

/// u32 words of `shape`. Word `i` is the xor of the two that Threefry-2x32-20
/// makes of the counter (`stream`, `i`) under `key`, which is u32[2].
mlir::Value threefryBits(graph::GraphBuilder &b, mlir::Value key,
                         uint32_t stream, llvm::ArrayRef<Dim> shape);

} // namespace graphc::trace

// Passes that hide control flow from the passes on pure dataflow.
//
// A stage is a run of ops with no `bind`, `if` or `loop` among them. Each
// becomes a function, which is optimised and fused like a whole program, and is
// then put back. Meanwhile the program waits in a nested module.
#pragma once

#include "mlir/Pass/Pass.h"

namespace graphc {

/// The name of that module.
inline constexpr llvm::StringLiteral kControlModule = "control";

/// Leaves a program without control flow as it is.
std::unique_ptr<mlir::Pass> createOutlineStagesPass();
std::unique_ptr<mlir::Pass> createInlineStagesPass();

} // namespace graphc

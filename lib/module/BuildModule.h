// Turns scheduled IR into a module for the runtime.
#pragma once

#include "runtime/Module.h"

#include "mlir/IR/BuiltinOps.h"

namespace graphc {

/// Compiles the kernels of `scheduled`, which holds the same program once for
/// each target, after `buildSchedulePipeline`. Failures are diagnostics.
///
/// The result can be run at once, or saved with `Module::write`; its plans list
/// the SPIR-V of their kernels. Weights are not copied, so the MLIR context
/// must outlive the result.
mlir::FailureOr<runtime::ModuleRef>
buildModule(llvm::ArrayRef<mlir::ModuleOp> scheduled);

} // namespace graphc

// Lowers a kernel to MLIR's spirv dialect.
#pragma once

#include "lib/spirv/Spirv.h"

namespace graphc {

/// Gives a `spirv.module` that has no parent, or null after a diagnostic. Fills
/// the parameters of `kernel`, but not its words.
mlir::OwningOpRef<mlir::Operation *> lowerToSpirv(kernel::FuncOp func,
                                                  const KernelBinding &binding,
                                                  SpirvKernel &kernel);

} // namespace graphc

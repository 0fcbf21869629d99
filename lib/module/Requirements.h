// What a plan's kernels really need of a device, which is often less than their
// target offers.
#pragma once

#include "dialects/kernel/KernelOps.h"

namespace graphc {

/// A target with the name of `target` that requires nothing.
Target noRequirements(const Target &target);

/// Adds to `required` what `kernel`, compiled to `spirv`, uses of its module's
/// target. Fails if it can need more than that target offers.
mlir::LogicalResult addRequirements(kernel::FuncOp kernel,
                                    llvm::ArrayRef<uint32_t> spirv,
                                    Target &required);

} // namespace graphc

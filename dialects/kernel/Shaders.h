// How the kernel and schedule dialects hold a shader that the user wrote.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

namespace graphc::kernel {

/// On a `kernel.func` whose body only declares its shared memory: the finished
/// SPIR-V. Its table holds the address of each buffer, and then the extents of
/// the second attribute.
inline constexpr llvm::StringLiteral kSpirvAttr = "kernel.spirv";
inline constexpr llvm::StringLiteral kLengthsAttr = "kernel.lengths";
/// On the same, if the SPIR-V needs `Target::scalarLayout`.
inline constexpr llvm::StringLiteral kScalarLayoutAttr = "kernel.scalar_layout";

/// On any `kernel.func`: roughly how many instructions one invocation runs.
inline constexpr llvm::StringLiteral kInstructionsAttr = "kernel.instructions";

/// On a `kernel.launch`: the results that it updates in place. Their first
/// values are its last inputs, which nothing else reads and which are no
/// buffers of the kernel. On a `schedule.dispatch`: the same among its writes.
inline constexpr llvm::StringLiteral kUpdatesAttr = "kernel.updates";

inline llvm::ArrayRef<int64_t> getUpdates(mlir::Operation *op) {
  auto updates = op->getAttrOfType<mlir::DenseI64ArrayAttr>(kUpdatesAttr);
  return updates ? updates.asArrayRef() : llvm::ArrayRef<int64_t>();
}

} // namespace graphc::kernel

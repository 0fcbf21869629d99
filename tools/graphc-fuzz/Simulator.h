// Interprets kernels for any target, without a driver. It sees what a real
// device may hide: an access out of bounds, a race on shared memory, a barrier
// that not all threads reach, and the use of an undefined result.
#pragma once

#include "dialects/kernel/KernelOps.h"
#include "lib/support/HostTensor.h"

namespace graphc::fuzz {

/// Gives the results of `launch`, or says what its kernel did wrong.
llvm::Expected<std::vector<HostTensor>>
simulate(kernel::LaunchOp launch, llvm::ArrayRef<HostTensor> inputs,
         const SymbolValues &symbols);

/// A register's bits, zero-extended.
using Cell = uint64_t;
/// The threads of a workgroup that are running.
using Threads = llvm::ArrayRef<uint32_t>;
using Instruction = std::function<void(Threads)>;

/// What Vulkan leaves undefined. As a float, it is large but no NaN.
inline constexpr Cell kUndefined = 0x5bad5bad5bad5bad;

/// For an op of arith or math, whose result and operands have a cell for each
/// thread. Null for any other.
Instruction decodeArithmetic(mlir::Operation *op, Cell *result,
                             llvm::ArrayRef<Cell *> operands);

} // namespace graphc::fuzz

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

} // namespace graphc::fuzz

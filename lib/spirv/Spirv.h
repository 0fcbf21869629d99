// Turns a kernel into a SPIR-V binary.
#pragma once

#include "dialects/kernel/KernelOps.h"

#include <vector>

namespace graphc {

/// How a kernel finds its buffers.
struct KernelBinding {
  /// One storage buffer for each argument, in set 0, and no device addresses.
  bool descriptors = false;
  /// For each buffer argument, whether its address changes from call to call
  /// and must come from the table. Missing entries are false.
  std::vector<bool> tabled;
};

/// A value that the host hands to a kernel.
struct KernelParameter {
  enum class Kind : uint8_t {
    Table,  ///< The 8-byte address of the dispatch's table.
    Buffer, ///< The 8-byte address of argument `buffer`.
    Extent, ///< The low 4 bytes of `extent`.
  };
  Kind kind;
  unsigned buffer = 0;
  Dim extent;
};

struct SpirvKernel {
  /// The entry point is "main".
  std::vector<uint32_t> words;
  /// The push constants (at most 128 bytes) and the table. Each is packed in
  /// order without gaps, addresses first. `Table` is pushed only if needed.
  std::vector<KernelParameter> pushed, tabled;
};

/// `func` is left as it is; the target is that of its module. Calls for
/// different kernels or bindings may run at the same time.
mlir::FailureOr<SpirvKernel> compileToSpirv(kernel::FuncOp func,
                                            const KernelBinding &binding);

} // namespace graphc

// A call of a user's kernel in the trace: one `Kernel` node, which has no value
// of its own, and a `KernelResult` for each output.
#pragma once

#include "lib/jit/Node.h"

namespace graphc::trace {

/// All that a `Kernel` node's attributes say. The code is among them, so that
/// it is part of a program's key. The node's inputs are the kernel's inputs and
/// then its constants, and its extents the grid and then each output's shape.
struct KernelCall {
  struct Output {
    DType dtype;
    size_t rank;
    bool isZeroed;
  };
  static constexpr size_t kGridAxes = 3;

  /// As with a call, the first attribute is the number of outputs.
  Words encode() const;
  static KernelCall decode(llvm::ArrayRef<int64_t> attributes);

  llvm::SmallVector<Output> outputs;
  size_t inputCount = 0;
  llvm::StringRef name;
  /// The bytes of the SPIR-V.
  llvm::StringRef code;
};

/// The `KernelResult` for one output of a `Kernel` node.
Operation resultOf(const Operation &kernel, size_t index);

} // namespace graphc::trace

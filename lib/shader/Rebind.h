// Rewrites a user's shader to the runtime's convention, which has no
// descriptors.
#pragma once

#include "lib/shader/Shader.h"
#include "runtime/Target.h"

namespace graphc::shader {

/// The only push constant is the address of a table. That holds the address of
/// each operand (inputs, constants, outputs), and then `lengths`.
struct Rebound {
  /// The entry point is "main".
  std::vector<uint32_t> words;
  /// What `.length()` gives, as 32-bit words.
  Dims lengths;
  bool needsScalarLayout = false;
};

/// `operandBytes` is the size of each operand, and `offsets` the element of its
/// operand at which each constant starts.
llvm::Expected<Rebound> rebind(const Shader &shader,
                               llvm::ArrayRef<Dim> operandBytes,
                               llvm::ArrayRef<int64_t> offsets,
                               const Target &target);

} // namespace graphc::shader

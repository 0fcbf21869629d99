// Runs a program in one poisoned buffer, with guard bytes around its tensors.
#pragma once

#include "lib/support/HostTensor.h"
#include "runtime/Program.h"
#include "tools/graphc-fuzz/Random.h"

namespace graphc::fuzz {

inline constexpr uint64_t kGuardBytes = runtime::kTensorAlignment;

struct ByteRange {
  uint64_t offset, bytes;
};

struct GuardedResults {
  std::vector<HostTensor> outputs;
  /// Says where a kernel wrote that it must not; empty if none did.
  std::string damage;
};

/// `slots` are the parts of the arena that kernels may write. Dispatches that
/// no barrier separates run in a random order, so that a missing barrier shows
/// even on a device that runs one at a time.
runtime::Result<GuardedResults>
runGuarded(const runtime::Device &device, const runtime::Program &program,
           llvm::ArrayRef<runtime::TensorView> inputs,
           llvm::ArrayRef<runtime::TensorType> outputs,
           llvm::ArrayRef<ByteRange> slots, Random &random);

HostTensor copyOf(const runtime::TensorView &view);

} // namespace graphc::fuzz

// What a `kernel.func` that graphc generated may say of itself.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace graphc::kernel {

/// The buffers that may have the address of another. A thread then loads all
/// that it needs of them before it stores, and touches no other thread's words.
/// A `graph.fusion` passes it on, and counts its operands and then its results.
inline constexpr llvm::StringLiteral kAliasedAttr = "kernel.aliased";

/// It divides by or compares with a number beyond 32 bits, and must not run.
inline constexpr llvm::StringLiteral kOverflowsAttr = "kernel.overflows";

} // namespace graphc::kernel

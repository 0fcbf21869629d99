// A child of `fork` has its parent's Vulkan objects but none of the driver's
// threads. Waiting there would never end, and destroying an object could free
// the parent's memory, so the child may do neither.
#pragma once

#include "runtime/Status.h"

namespace graphc::runtime {

/// Call it before Vulkan is first used.
void watchForFork();
/// Whether this process was forked after that.
bool isForked();
/// Fails in such a process.
Status checkNotForked();

} // namespace graphc::runtime

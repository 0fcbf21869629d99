#include "runtime/Fork.h"

#include <pthread.h>

namespace graphc::runtime {

/// Written only while the child has one thread.
static bool forked = false;

void watchForFork() {
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

bool isForked() { return forked; }

Status checkNotForked() {
  if (!forked)
    return {};
  return fail(Code::Unsupported,
              "no device can be used after fork, since the parent process had "
              "started Vulkan\nnote: fork before the first use of a device, or "
              "start a new program, as Python's \"spawn\" method does");
}

} // namespace graphc::runtime

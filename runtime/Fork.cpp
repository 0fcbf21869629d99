#include "runtime/Fork.h"

#include <cstdio>
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

namespace graphc::runtime {

/// Written only while the child has one thread.
static bool forked = false;

static void enterChild() {
  forked = true;
#ifdef __GLIBC__
  // With lavapipe 22.3, the exit handlers that the child inherits at times hang
  // or crash. Handlers run from the newest back, so this one skips those of the
  // parent.
  on_exit(
      [](int status, void *) {
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
#endif
}

void watchForFork() { pthread_atfork(nullptr, nullptr, enterChild); }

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

#include "lib/python/Gil.h"

#include <atomic>
#include <pthread.h>
#include <unistd.h>
#include <utility>

namespace graphc::python {
namespace {

/// Null while this thread has the GIL.
thread_local WithoutGil *innermost = nullptr;
thread_local bool isHandlingSignals = false;
std::atomic<int> threadsInside = 0;
std::atomic<bool> isExiting = false;

PyThreadState *leavePython() {
  ++threadsInside;
  return PyEval_SaveThread();
}

void enterPython(PyThreadState *state) {
  --threadsInside;
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    parkThread();
  }
}

} // namespace

void parkThread() {
  for (;;)
    pause();
}

WithoutGil::WithoutGil() : interrupts([this] { return shouldStop(); }) {
  // The device is locked by this very thread.
  if (isHandlingSignals)
    throw Error("a signal handler cannot use graphc while it is compiling");
  state = leavePython();
  innermost = this;
}

WithoutGil::~WithoutGil() noexcept(false) {
  innermost = nullptr;
  enterPython(state);
  if (hasRaised && std::uncaught_exceptions() == 0)
    throw nanobind::python_error();
}

bool WithoutGil::shouldStop() {
  // Python runs handlers in its main thread alone.
  if (!hasRaised && gettid() == getpid()) {
    WithGil held;
    isHandlingSignals = true;
    hasRaised = PyErr_CheckSignals() != 0;
    isHandlingSignals = false;
  }
  return hasRaised || isExiting;
}

WithGil::WithGil() : paused(std::exchange(innermost, nullptr)) {
  if (paused)
    enterPython(paused->state);
}

WithGil::~WithGil() {
  if (paused)
    leavePython();
  innermost = paused;
}

void waitForThreadsAtExit() {
  pthread_atfork(nullptr, nullptr, [] { threadsInside = 0; });
  // Static destructors would pull the compiler and the driver from under them.
  Py_AtExit([] {
    constexpr int kMostMilliseconds = 10'000;
    isExiting = true;
    for (int i = 0; i < kMostMilliseconds && threadsInside > 0; ++i)
      usleep(1000);
  });
}

} // namespace graphc::python

// Python's lock. No thread may wait for a lock of graphc while it has the GIL,
// since the holder may be calling back into Python.
#pragma once

#include "graphc/compiling.hpp"

#include <nanobind/nanobind.h>

namespace graphc::python {

/// Lets other Python threads run while it lasts. A signal handler that raises,
/// as that of Ctrl-C does, stops any compiling, and its exception is thrown.
class WithoutGil {
public:
  WithoutGil();
  WithoutGil(const WithoutGil &) = delete;
  WithoutGil &operator=(const WithoutGil &) = delete;
  ~WithoutGil() noexcept(false);

private:
  friend class WithGil;
  bool shouldStop();

  InterruptScope interrupts;
  PyThreadState *state = nullptr;
  bool hasRaised = false;
};

/// Takes the GIL back inside a `WithoutGil` of the same thread.
class WithGil {
public:
  WithGil();
  WithGil(const WithGil &) = delete;
  WithGil &operator=(const WithGil &) = delete;
  ~WithGil();

private:
  WithoutGil *paused;
};

template <typename Work>
auto withoutGil(Work &&work) {
  WithoutGil released;
  return work();
}

/// At exit, Python before 3.14 unwinds a daemon thread wherever it asks for the
/// GIL, which aborts the process at the first destructor. Later ones park it,
/// as this does.
[[noreturn]] void parkThread();

/// The way to call Python code, any of which may give up the GIL for a moment.
template <typename... Arguments>
nanobind::object callPython(nanobind::handle function,
                            Arguments &&...arguments) {
  try {
    return function(std::forward<Arguments>(arguments)...);
  } catch (const std::exception &) {
    throw;
  } catch (...) {
    parkThread();
  }
}

/// Makes the process's exit wait for daemon threads that are inside graphc.
void waitForThreadsAtExit();

} // namespace graphc::python

// Lets another thread ask for a long piece of work to end early.
#pragma once

#include <atomic>

namespace graphc {

/// A view of a flag. Work hands a copy to the threads that help it.
class Interrupt {
public:
  /// That of the work which this thread does. By default it is never requested.
  static Interrupt &ofThisThread() {
    thread_local Interrupt own;
    return own;
  }

  bool isRequested() const { return flag && *flag; }

  const std::atomic<bool> *flag = nullptr;
};

} // namespace graphc

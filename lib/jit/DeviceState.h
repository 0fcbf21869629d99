// What is behind a Device.
#pragma once

#include "lib/jit/ProgramCache.h"

#include <mutex>

namespace graphc::trace {

class DeviceState {
public:
  explicit DeviceState(std::string selector) : selector(std::move(selector)) {}

  /// Guards all else, and the nodes on this device.
  std::mutex mutex;

  /// Opens the device if need be. After a failure, the next call tries again.
  runtime::Stream &stream();
  const Target &target() { return stream().device().info().target; }
  void countCompile();

  ProgramCache programs;
  uint64_t compiles = 0;
  std::atomic<bool> isOpen = false;

private:
  std::string selector;
  std::optional<runtime::Stream> opened;
};

} // namespace graphc::trace

// What is behind a Device.
#pragma once

#include "lib/jit/ProgramCache.h"
#include "runtime/Fork.h"

#include <mutex>

namespace graphc::trace {

/// Refuses to be locked in a child of `fork`, where it might never be free.
struct DeviceMutex : std::mutex {
  void lock() {
    check(runtime::checkNotForked());
    std::mutex::lock();
  }
};

class DeviceState {
public:
  explicit DeviceState(std::string selector);
  DeviceState(const DeviceState &) = delete;
  DeviceState &operator=(const DeviceState &) = delete;
  ~DeviceState();

  /// Unlike the address, it is never another device's.
  const uint64_t id;
  /// Guards all else, and the nodes on this device.
  DeviceMutex mutex;

  /// Opens the device if need be. After a failure, the next call tries again.
  runtime::Stream &stream();
  const Target &target() { return stream().device().info().target; }
  void countCompile();
  void countReuses(uint64_t count);
  /// This needs no lock.
  runtime::Status checkNotLost() const {
    return isOpen ? opened->checkNotLost() : runtime::Status();
  }

  ProgramCache programs;
  uint64_t compiles = 0, reuses = 0;
  std::atomic<bool> isOpen = false;

  struct Cell {
    std::mutex mutex;
    std::shared_ptr<void> value;
  };
  /// The cell is emptied when the device closes. This needs no lock.
  std::shared_ptr<Cell> makeCell(std::shared_ptr<void> value);

private:
  std::string selector;
  std::optional<runtime::Stream> opened;
  std::mutex cellsMutex;
  std::vector<std::weak_ptr<Cell>> cells;
};

/// Owns something that holds a device's programs, and lets go of it when the
/// device closes. So its own owner does not keep the device open.
template <typename T>
class UntilClosed {
public:
  UntilClosed(DeviceState &device, std::shared_ptr<T> value)
      : cell(device.makeCell(std::move(value))) {}

  /// Null once the device has closed.
  std::shared_ptr<T> get() const {
    std::lock_guard lock(cell->mutex);
    return std::static_pointer_cast<T>(cell->value);
  }

private:
  std::shared_ptr<DeviceState::Cell> cell;
};

} // namespace graphc::trace

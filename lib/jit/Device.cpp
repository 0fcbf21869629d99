#include "lib/jit/DeviceState.h"

#include <cstdlib>

using graphc::detail::Access;

namespace graphc {
namespace {

using trace::DeviceState;

thread_local const Device *scoped = nullptr;
std::atomic<uint64_t> allCompiles = 0;

/// Never destroyed, since static tensors may outlive it.
const Device &processDevice() {
  static const auto *device = new Device(Device::create());
  return *device;
}

/// A driver that is unloaded while it works takes the process down. Handlers
/// run in reverse, so this one precedes those of the driver, which is loaded.
void finishAtExit() {
  std::atexit([] {
    DeviceState &state = *Access::state(processDevice());
    if (std::unique_lock lock{state.mutex, std::try_to_lock})
      (void)state.stream().finish();
  });
}

template <typename Work>
auto locked(const Device &device, Work work) {
  DeviceState &state = *Access::state(device);
  std::lock_guard lock(state.mutex);
  return work(state);
}

Stats toStats(const runtime::Counters &counters, uint64_t compiles) {
  return {counters.submits,   counters.waits, counters.dispatches,
          counters.readbacks, compiles,       counters.allocations};
}

} // namespace

runtime::Stream &DeviceState::stream() {
  if (!opened) {
    opened.emplace(unwrap(runtime::Device::open(selector)));
    isOpen = true;
    if (this == Access::state(processDevice()).get())
      finishAtExit();
  }
  return *opened;
}

void DeviceState::countCompile() {
  ++compiles;
  ++allCompiles;
}

Device::Device() : Device(scoped ? *scoped : processDevice()) {}

Device Device::create(const std::string &selector) {
  return Device(std::make_shared<DeviceState>(selector));
}

std::string Device::name() const {
  return locked(*this, [](DeviceState &state) {
    return state.stream().device().info().name;
  });
}

bool Device::isOpen() const { return Access::state(*this)->isOpen; }

void Device::synchronize() const {
  if (isOpen())
    trace::check(locked(*this, [](DeviceState &state) {
                   return state.stream().lastTicket();
                 }).wait());
}

Stats Device::stats() const {
  if (!isOpen())
    return {};
  return locked(*this, [](DeviceState &state) {
    return toStats(state.stream().device().counters(), state.compiles);
  });
}

MemoryUsage Device::memoryUsage() const {
  if (!isOpen())
    return {};
  auto [inUse, reserved, peak] = locked(
      *this, [](DeviceState &state) { return state.stream().memoryUsage(); });
  return {inUse, reserved, peak};
}

void Device::trimMemory() const {
  if (isOpen())
    trace::check(locked(
        *this, [](DeviceState &state) { return state.stream().trim(); }));
}

void Device::setMemoryLimit(uint64_t bytes) const {
  locked(*this,
         [&](DeviceState &state) { state.stream().setMemoryLimit(bytes); });
}

DeviceScope::DeviceScope(Device device)
    : device(std::move(device)), outer(std::exchange(scoped, &this->device)) {}

DeviceScope::~DeviceScope() { scoped = outer; }

Stats stats() { return toStats(runtime::processCounters(), allCompiles); }

} // namespace graphc

#include "lib/jit/DeviceState.h"

using graphc::detail::Access;

namespace graphc {
namespace {

using trace::DeviceState;

thread_local const Device *scoped = nullptr;
std::atomic<uint64_t> allCompiles = 0, allReuses = 0, devicesMade = 0;

/// Never destroyed, since static tensors may outlive it.
Device processDevice() {
  static auto *device = new Device(Device::create());
  static std::mutex mutex;
  if (runtime::isForked())
    return *device;
  // The lost one closes after the lock has gone.
  std::optional<Device> lost;
  std::lock_guard lock(mutex);
  if (device->isLost())
    lost = std::exchange(*device, Device::create());
  return *device;
}

/// Every device that may be open. Never destroyed.
struct Registry {
  std::mutex mutex;
  std::vector<std::weak_ptr<DeviceState>> devices;
  /// From exit on, so that no static's destructor closes one.
  std::vector<std::shared_ptr<DeviceState>> kept;

  static Registry &get() {
    static auto *registry = new Registry;
    return *registry;
  }
};

/// A driver that is unloaded while it works takes the process down, so devices
/// are waited for at exit. An `atexit` handler would come too late: statics
/// that drivers and layers made on first use are destroyed by then. The main
/// thread's own objects go before all of those.
struct FinishAtExit {
  ~FinishAtExit() {
    if (runtime::isForked())
      return;
    Registry &registry = Registry::get();
    std::lock_guard listing(registry.mutex);
    for (const auto &device : registry.devices) {
      std::shared_ptr<DeviceState> state = device.lock();
      if (!state || !state->isOpen)
        continue;
      registry.kept.push_back(state);
      if (std::unique_lock lock{state->mutex, std::try_to_lock})
        (void)state->stream().finish();
    }
  }
};

[[maybe_unused]] const bool finishesAtExit = [] {
  thread_local FinishAtExit ofTheLoadingThread;
  return true;
}();

template <typename Work>
auto locked(const Device &device, Work work) {
  DeviceState &state = *Access::state(device);
  std::lock_guard lock(state.mutex);
  return work(state);
}

Stats toStats(const runtime::Counters &counters, uint64_t compiles,
              uint64_t reuses) {
  return {counters.submits,
          counters.waits,
          counters.dispatches,
          counters.readbacks,
          compiles,
          counters.allocations,
          reuses};
}

} // namespace

DeviceState::DeviceState(std::string selector)
    : id(++devicesMade), selector(std::move(selector)) {}

DeviceState::~DeviceState() {
  for (const std::weak_ptr<Cell> &weak : cells)
    if (std::shared_ptr<Cell> cell = weak.lock()) {
      // The value may own other cells, so it goes after the lock does.
      std::shared_ptr<void> value;
      std::lock_guard lock(cell->mutex);
      value.swap(cell->value);
    }
}

std::shared_ptr<DeviceState::Cell>
DeviceState::makeCell(std::shared_ptr<void> value) {
  auto cell = std::make_shared<Cell>();
  cell->value = std::move(value);
  std::lock_guard lock(cellsMutex);
  std::erase_if(cells, [](const auto &weak) { return weak.expired(); });
  cells.push_back(cell);
  return cell;
}

runtime::Stream &DeviceState::stream() {
  if (!opened) {
    opened.emplace(unwrap(runtime::Device::open(selector)));
    isOpen = true;
  }
  return *opened;
}

void DeviceState::countCompile() {
  ++compiles;
  ++allCompiles;
}

void DeviceState::countReuses(uint64_t count) {
  reuses += count;
  allReuses += count;
}

Device::Device() : Device(scoped ? *scoped : processDevice()) {}

Device Device::create(const std::string &selector) {
  auto state = std::make_shared<DeviceState>(selector);
  Registry &registry = Registry::get();
  std::lock_guard listing(registry.mutex);
  std::erase_if(registry.devices,
                [](const auto &device) { return device.expired(); });
  registry.devices.push_back(state);
  return Device(state);
}

std::string Device::name() const {
  return locked(*this, [](DeviceState &state) {
    return state.stream().device().info().name;
  });
}

bool Device::isOpen() const { return Access::state(*this)->isOpen; }

bool Device::isLost() const {
  return !Access::state(*this)->checkNotLost().ok();
}

void Device::synchronize() const {
  if (isOpen())
    trace::check(locked(*this, [](DeviceState &state) {
                   return state.stream().lastTicket();
                 }).wait());
  trace::check(Access::state(*this)->checkNotLost());
}

Stats Device::stats() const {
  if (!isOpen())
    return {};
  return locked(*this, [](DeviceState &state) {
    return toStats(state.stream().device().counters(), state.compiles,
                   state.reuses);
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

Stats stats() {
  return toStats(runtime::processCounters(), allCompiles, allReuses);
}

} // namespace graphc

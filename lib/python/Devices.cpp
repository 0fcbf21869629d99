// device.hpp.
#include "lib/python/Binding.h"

#include <nanobind/stl/variant.h>

namespace graphc::python {
namespace {

/// The `with` blocks that a thread is in.
class Scopes {
public:
  void enter(const Device &device) {
    entered.emplace_back(device, std::make_unique<DeviceScope>(device));
  }

  /// Generators and coroutines leave blocks in any order, while scopes must end
  /// in reverse.
  void leave(const Device &device) {
    if (entered.empty())
      return;
    Device innermost = entered.back().first;
    entered.pop_back();
    if (innermost != device) {
      leave(device);
      enter(innermost);
    }
  }

private:
  std::vector<std::pair<Device, std::unique_ptr<DeviceScope>>> entered;
};

thread_local Scopes scopes;

template <typename Record>
void defineRecord(
    nb::module_ &module, const char *name, const char *doc,
    std::vector<std::pair<const char *, uint64_t Record::*>> fields) {
  nb::class_<Record> type(module, name, doc);
  for (auto [field, member] : fields)
    type.def_ro(field, member);
  type.def("__repr__", [name, fields](const Record &record) {
    std::string text;
    for (auto [field, member] : fields)
      text += (text.empty() ? "" : ", ") + std::string(field) + "=" +
              std::to_string(record.*member);
    return name + ("(" + text + ")");
  });
}

} // namespace

void defineDevices(nb::module_ &module) {
  defineRecord<Stats>(module, "Stats",
                      "Counts that only grow: subtract two readings.",
                      {{"submits", &Stats::submits},
                       {"waits", &Stats::waits},
                       {"dispatches", &Stats::dispatches},
                       {"readbacks", &Stats::readbacks},
                       {"compiles", &Stats::compiles},
                       {"allocations", &Stats::allocations},
                       {"reuses", &Stats::reuses}});
  defineRecord<MemoryUsage>(module, "MemoryUsage",
                            "Bytes of a device's own memory.",
                            {{"in_use", &MemoryUsage::inUse},
                             {"reserved", &MemoryUsage::reserved},
                             {"peak", &MemoryUsage::peak}});

  nb::class_<Device> type(
      module, "Device",
      "A logical device, with a queue and memory of its own.\n\n"
      "It opens when it is first needed. Inside `with device:` it is the "
      "thread's default.");
  type.def(nb::init<>(), "Names the default device.")
      .def_static(
          "create",
          [](const std::variant<int, std::string> &selector) {
            const int *index = std::get_if<int>(&selector);
            return Device::create(index ? std::to_string(*index)
                                        : std::get<std::string>(selector));
          },
          "selector"_a = "",
          "A new device, by an index or a part of a name from `graphc "
          "devices`. By default it is on the best GPU.")
      .def_prop_ro(
          "name",
          [](const Device &self) {
            return withoutGil([&] { return self.name(); });
          },
          "The GPU's name. Asking opens the device.")
      .def_prop_ro("is_open", &Device::isOpen, "Whether it has been needed.")
      .def_prop_ro("is_lost", &Device::isLost,
                   "Whether the driver has lost it, and with it its tensors.")
      .def(
          "__eq__",
          [](const Device &self, nb::handle other) {
            Device device;
            return nb::try_cast(other, device) && self == device;
          },
          "other"_a.none())
      // Handles show nothing that tells them apart, except equality.
      .def("__hash__", [](const Device &) { return 0; })
      .def("__repr__",
           [](const Device &self) {
             WithoutGil released;
             return "<Device " + (self.isOpen() ? self.name() : "not open") +
                    ">";
           })
      .def("__enter__",
           [](const Device &self) {
             scopes.enter(self);
             return self;
           })
      .def(
          "__exit__",
          [](const Device &self, const nb::args &) { scopes.leave(self); },
          nb::sig("def __exit__(self, *exception: object) -> None"));
  define(
      type, "synchronize", +[](Device self) { self.synchronize(); },
      "Waits for the work that has been submitted.");
  define(
      type, "stats", +[](Device self) { return self.stats(); },
      "This device's counters.");
  define(
      type, "memory_usage", +[](Device self) { return self.memoryUsage(); },
      "The bytes that are in use, reserved, and were in use at the peak.");
  define(
      type, "trim_memory", +[](Device self) { self.trimMemory(); },
      "Waits, and gives the memory that no tensor uses back to the driver.");
  define(
      type, "set_memory_limit",
      +[](Device self, uint64_t bytes) { self.setMemoryLimit(bytes); },
      "Treats more reserved memory than this as running out.", "bytes"_a);

  define(module, "stats", &stats, "The sum of all devices' counters.");
  define(module, "memory_usage", &memoryUsage, "The default device's memory.");
}

} // namespace graphc::python

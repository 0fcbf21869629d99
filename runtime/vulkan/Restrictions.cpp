// Makes a device look like a lesser one, as GRAPHC_VULKAN_RESTRICT asks:
//
//   float16=0,shared_memory_bytes=16384,coherent_memory=0
#include "runtime/vulkan/PhysicalDevice.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>

namespace graphc::runtime::vulkan {
namespace {

constexpr const char *kVariable = "GRAPHC_VULKAN_RESTRICT";

template <typename... Parts>
Status refuse(const Parts &...parts) {
  return fail(Code::InvalidArgument, kVariable, ": ", parts...);
}

/// Calls `visit(key, field)` for all that can be lowered.
template <typename Visitor>
void forEachLimit(PhysicalDevice &device, Visitor visit) {
  forEachTargetField(device.info.target, visit);
  visit("coherent_memory", device.usesCoherence);
  visit("mapped_device_memory", device.mapsLocalMemory);
  visit("max_allocation_bytes", device.maxAllocationBytes);
  visit("max_allocation_count",
        device.properties.limits.maxMemoryAllocationCount);
  visit("submit_microseconds", device.maxSubmitMicroseconds);
}

Status lower(PhysicalDevice &device, std::string_view setting) {
  size_t equals = std::min(setting.find('='), setting.size());
  std::string_view key = setting.substr(0, equals);
  std::string_view text = setting.substr(std::min(equals + 1, setting.size()));
  uint64_t value = 0;
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    return refuse("\"", setting, "\" is not of the form KEY=NUMBER");

  std::string keys;
  bool found = false;
  forEachLimit(device, [&](const char *name, auto &field) {
    keys += concat(keys.empty() ? "" : ", ", name);
    found |= key == name;
    if (key == name && value < field)
      field = static_cast<std::decay_t<decltype(field)>>(value);
  });
  if (!found)
    return refuse("\"", key, "\" is unknown\nnote: the keys are ", keys);
  return {};
}

} // namespace

Status PhysicalDevice::applyRestrictions() {
  const char *variable = std::getenv(kVariable);
  if (!variable || !info.unusableReason.empty())
    return {};
  Target offered = info.target, least;
  for (std::string_view rest = variable; !rest.empty();) {
    size_t comma = std::min(rest.find(','), rest.size());
    if (comma > 0)
      GRAPHC_TRY(lower(*this, rest.substr(0, comma)));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }

  Target &target = info.target;
  if (target.maxWorkgroupSize < least.maxWorkgroupSize ||
      target.sharedMemoryBytes < least.sharedMemoryBytes ||
      target.maxGridWidth == 0)
    return refuse("max_workgroup_size must be at least ",
                  least.maxWorkgroupSize, ", shared_memory_bytes at least ",
                  least.sharedMemoryBytes, ", and max_grid_width at least 1");
  if (target.subgroupSize != offered.subgroupSize)
    requireSubgroupSize(std::bit_floor(target.subgroupSize));
  // A smaller shape or layout is another one, which the device may not have.
  if (target.matrixM != offered.matrixM || target.matrixN != offered.matrixN ||
      target.matrixK != offered.matrixK)
    target.matrixM = 0;
  if (target.matrixLayout != offered.matrixLayout)
    target.matrixLayout = 0;
  dropDependentFeatures(target);
  return {};
}

} // namespace graphc::runtime::vulkan

// Lists the devices, and finds the one that a user means.
#include "runtime/Fork.h"
#include "runtime/vulkan/PhysicalDevice.h"

#include <algorithm>
#include <cctype>

namespace graphc::runtime {
namespace {

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char &letter : result)
    letter =
        static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

bool matches(const DeviceInfo &device, std::string_view selector) {
  if (selector.empty())
    return true;
  if (selector.find_first_not_of("0123456789") == std::string_view::npos)
    return selector == concat(device.index);
  std::string names = lowercase(concat(device.name, "\n", device.driver));
  // lavapipe calls itself after the renderer that it is built on.
  if (names.starts_with("llvmpipe"))
    names += "\nlavapipe";
  return names.find(lowercase(selector)) != std::string::npos;
}

auto rank(const DeviceInfo &device) {
  return std::tuple(device.unusableReason.empty(),
                    -static_cast<int>(device.type), device.target.hasMatrices(),
                    device.memoryBytes);
}

} // namespace

namespace vulkan {

Result<std::vector<PhysicalDevice>> PhysicalDevice::list() {
  GRAPHC_TRY(checkNotForked());
  GRAPHC_TRY_VALUE(instance, Instance::shared());
  std::vector<VkPhysicalDevice> handles;
  VkResult result = enumerate(handles, [&](auto... arguments) {
    return instance.vkEnumeratePhysicalDevices(instance.handle, arguments...);
  });
  // This is how the loader says that no driver has a device.
  if (result != VK_ERROR_INITIALIZATION_FAILED)
    GRAPHC_TRY(check(result, "list the Vulkan devices"));
  std::vector<PhysicalDevice> devices;
  for (VkPhysicalDevice handle : handles) {
    GRAPHC_TRY(devices.emplace_back(instance, handle).queried);
    devices.back().info.index = devices.size() - 1;
    GRAPHC_TRY(devices.back().applyRestrictions());
  }
  if (devices.empty())
    return fail(Code::Unsupported,
                "no Vulkan driver found a device\nnote: install your GPU's "
                "driver, or mesa-vulkan-drivers for a software device");
  return devices;
}

Result<PhysicalDevice> PhysicalDevice::find(std::string_view selector) {
  GRAPHC_TRY_VALUE(devices, list());
  const PhysicalDevice *best = nullptr;
  std::string known;
  for (const PhysicalDevice &device : devices) {
    known += concat("\n  ", device.info.index, ": ", device.info.name);
    if (matches(device.info, selector) &&
        (!best || rank(device.info) > rank(best->info)))
      best = &device;
  }
  if (!best)
    return fail(Code::Unsupported, "no Vulkan device matches \"", selector,
                "\"; the devices are:", known);
  GRAPHC_TRY(best->checkUsable());
  return *best;
}

} // namespace vulkan

const char *toString(DeviceType type) {
  constexpr const char *names[] = {"discrete", "integrated", "virtual", "other",
                                   "cpu"};
  return names[static_cast<size_t>(type)];
}

Result<std::vector<DeviceInfo>> listDevices() {
  GRAPHC_TRY_VALUE(devices, vulkan::PhysicalDevice::list());
  std::vector<DeviceInfo> infos;
  for (const vulkan::PhysicalDevice &device : devices)
    infos.push_back(device.info);
  return infos;
}

Result<DeviceInfo> findDevice(std::string_view selector) {
  GRAPHC_TRY_VALUE(device, vulkan::PhysicalDevice::find(selector));
  return device.info;
}

} // namespace graphc::runtime

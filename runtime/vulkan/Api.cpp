#define VOLK_IMPLEMENTATION
#include "runtime/vulkan/Api.h"

namespace graphc::runtime::vulkan {

Status check(VkResult result, std::string_view action) {
  auto because = [&](Code code, const auto &...reason) {
    return fail(code, "cannot ", action, ": ", reason...);
  };
  switch (result) {
  case VK_SUCCESS:
    return {};
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return because(Code::OutOfMemory, "the host is out of memory");
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_TOO_MANY_OBJECTS:
    return because(Code::OutOfMemory, "the device is out of memory");
  case VK_ERROR_MEMORY_MAP_FAILED:
    return because(Code::OutOfMemory, "the host cannot map more memory");
  case VK_ERROR_DEVICE_LOST:
    return because(Code::DeviceFailure,
                   "the device was lost, after a fault or because the system "
                   "stopped work that took too long");
  case VK_ERROR_INITIALIZATION_FAILED:
    return because(Code::DeviceFailure, "the driver failed to initialise");
  case VK_ERROR_FEATURE_NOT_PRESENT:
  case VK_ERROR_EXTENSION_NOT_PRESENT:
    return because(Code::Unsupported, "the driver lacks a feature");
  case VK_ERROR_UNKNOWN:
    return because(Code::DeviceFailure, "the driver failed and gave no reason");
  default:
    return because(Code::DeviceFailure, "Vulkan error ",
                   static_cast<int>(result));
  }
}

} // namespace graphc::runtime::vulkan

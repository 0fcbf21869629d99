// A Vulkan instance: the process's own, or that of a host application.
#pragma once

#include "runtime/vulkan/Api.h"

namespace graphc::runtime::vulkan {

#define GRAPHC_INSTANCE_FUNCTIONS(X)                                           \
  X(vkCreateDevice)                                                            \
  X(vkEnumerateDeviceExtensionProperties)                                      \
  X(vkEnumeratePhysicalDevices)                                                \
  X(vkGetDeviceProcAddr)                                                       \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)                         \
  X(vkGetPhysicalDeviceFeatures2)                                              \
  X(vkGetPhysicalDeviceMemoryProperties)                                       \
  X(vkGetPhysicalDeviceProperties)                                             \
  X(vkGetPhysicalDeviceProperties2)                                            \
  X(vkGetPhysicalDeviceQueueFamilyProperties)

/// A handle and its functions. It owns nothing, and volk's global functions
/// are not used, so that several instances can be alive at once.
class Instance {
public:
  /// The instance of all devices that graphc opens itself. It is created on
  /// first use and lasts as long as the process. After a failure, the next call
  /// tries again.
  static Result<Instance> shared();

  Instance(VkInstance handle, uint32_t apiVersion,
           PFN_vkGetInstanceProcAddr lookUp);

  VolkDeviceTable loadFunctions(VkDevice device) const;

  /// Fails if the validation layer has complained about this instance.
  Status checkValidation() const;

  VkInstance handle;
  /// The newest Vulkan that may be used, whatever a device offers.
  uint32_t apiVersion;
  /// Whether graphc turned the validation layer on.
  bool validating = false;

#define GRAPHC_DECLARE(name) PFN_##name name = nullptr;
  GRAPHC_INSTANCE_FUNCTIONS(GRAPHC_DECLARE)
#undef GRAPHC_DECLARE
};

} // namespace graphc::runtime::vulkan

// Vulkan's declarations. No function is linked: all are looked up at run time.
#pragma once

#include "runtime/Status.h"

#include <vector>
#include <volk.h>

// Headers before 1.3.255 lack the extension. These follow its specification.
#ifndef VK_KHR_cooperative_matrix
#define VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME "VK_KHR_cooperative_matrix"
#define VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR      \
  static_cast<VkStructureType>(1000506000)
#define VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR                    \
  static_cast<VkStructureType>(1000506001)
#define VK_COMPONENT_TYPE_FLOAT16_KHR 0
#define VK_COMPONENT_TYPE_FLOAT32_KHR 1
#define VK_SCOPE_SUBGROUP_KHR 3

struct VkCooperativeMatrixPropertiesKHR {
  VkStructureType sType;
  void *pNext;
  uint32_t MSize, NSize, KSize;
  int32_t AType, BType, CType, ResultType;
  VkBool32 saturatingAccumulation;
  int32_t scope;
};

struct VkPhysicalDeviceCooperativeMatrixFeaturesKHR {
  VkStructureType sType;
  void *pNext;
  VkBool32 cooperativeMatrix, cooperativeMatrixRobustBufferAccess;
};

using PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR =
    VkResult(VKAPI_PTR *)(VkPhysicalDevice, uint32_t *,
                          VkCooperativeMatrixPropertiesKHR *);
#endif

namespace graphc::runtime::vulkan {

/// Turns an error into `cannot <action>: <reason>`.
Status check(VkResult result, std::string_view action);

/// Calls `query(&count, items)` twice, as Vulkan's enumerations need. Each item
/// starts as `blank`. After a failure there are none.
template <typename T, typename Query>
VkResult enumerate(std::vector<T> &items, Query query, T blank = {}) {
  VkResult result = VK_INCOMPLETE;
  while (result == VK_INCOMPLETE) {
    uint32_t count = 0;
    result = query(&count, nullptr);
    items.assign(result == VK_SUCCESS ? count : 0, blank);
    if (!items.empty())
      result = query(&count, items.data());
    items.resize(result == VK_SUCCESS ? count : 0);
  }
  return result;
}

/// Puts `extension` into the chain that starts at `head`.
template <typename Head, typename Extension>
void chain(Head &head, Extension &extension) {
  extension.pNext = const_cast<void *>(head.pNext);
  head.pNext = &extension;
}

} // namespace graphc::runtime::vulkan

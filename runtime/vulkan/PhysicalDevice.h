// What a Vulkan device offers, before it is opened.
#pragma once

#include "runtime/Device.h"
#include "runtime/vulkan/Instance.h"

namespace graphc::runtime::vulkan {

/// The feature structures that graphc reads and sets. They point at each other
/// once linked, so they cannot be copied.
struct Features {
  Features() = default;
  Features(const Features &) = delete;
  Features &operator=(const Features &) = delete;

  /// Chains the structures to `core`, the optional ones if asked.
  void link(bool withSubgroups, bool withMatrices, bool withAtomics);

  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
};

/// Turns off what cannot be used without a feature that is off.
void dropDependentFeatures(Target &target);

class PhysicalDevice {
public:
  PhysicalDevice(const Instance &instance, VkPhysicalDevice handle);

  /// The devices of the shared instance.
  static Result<std::vector<PhysicalDevice>> list();
  /// The device that `findDevice` describes.
  static Result<PhysicalDevice> find(std::string_view selector);

  /// Fails with `queried` or `info.unusableReason`.
  Status checkUsable() const;
  bool hasExtension(std::string_view name) const;
  /// A family that computes, without graphics if there is one: matmul ran a
  /// third faster there on an H200.
  std::optional<uint32_t> chooseQueueFamily() const;
  /// Hides the features and lowers the limits that GRAPHC_VULKAN_RESTRICT
  /// names.
  Status applyRestrictions();
  /// Whether subgroups could have another size unless a pipeline requires one.
  bool hasSeveralSubgroupSizes() const {
    return subgroupSizes.minSubgroupSize != subgroupSizes.maxSubgroupSize;
  }
  /// Creates a device with one queue and the features of `info.target`.
  Result<VkDevice> createDevice(uint32_t queueFamily) const;

  Instance instance;
  VkPhysicalDevice handle;
  /// A failure if the driver left a question unanswered.
  Status queried;
  DeviceInfo info;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkPhysicalDeviceFloatControlsProperties floatControls{};
  std::vector<VkQueueFamilyProperties> queueFamilies;
  /// The most that one buffer can hold.
  uint64_t maxAllocationBytes = 0;
  /// Only restrictions change these. Without coherence, the host's writes and
  /// reads go to a copy, which is exchanged when it flushes and invalidates.
  bool usesCoherence = true, mapsLocalMemory = true;
  uint64_t maxSubmitMicroseconds = UINT64_MAX;

private:
  bool isAtLeast(uint32_t version) const {
    return properties.apiVersion >= version && instance.apiVersion >= version;
  }
  bool hasSubgroupControl() const;
  void queryFeatures(Features &features) const;
  void describeLimits(const Features &features);
  void chooseSubgroupSize(const Features &features);
  /// Gives up subgroups unless they can have `size`.
  void requireSubgroupSize(uint32_t size);
  void chooseMatrixShape();
  uint32_t countComputeUnits() const;
  /// Queries one structure that extends VkPhysicalDeviceProperties2.
  template <typename T>
  T query(VkStructureType type) const;

  std::vector<VkExtensionProperties> extensions;
  VkPhysicalDeviceSubgroupSizeControlProperties subgroupSizes{};
};

} // namespace graphc::runtime::vulkan

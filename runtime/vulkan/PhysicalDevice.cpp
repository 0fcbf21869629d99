#include "runtime/vulkan/PhysicalDevice.h"

#include "runtime/MatrixLayout.h"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace graphc::runtime::vulkan {
namespace {

DeviceType toDeviceType(VkPhysicalDeviceType type) {
  switch (type) {
  case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
    return DeviceType::Discrete;
  case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
    return DeviceType::Integrated;
  case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
    return DeviceType::Virtual;
  case VK_PHYSICAL_DEVICE_TYPE_CPU:
    return DeviceType::Cpu;
  default:
    return DeviceType::Other;
  }
}

bool multipliesHalvesInto(uint32_t sum,
                          const VkCooperativeMatrixPropertiesKHR &shape) {
  return shape.scope == VK_SCOPE_SUBGROUP_KHR &&
         shape.AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
         shape.BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
         uint32_t(shape.CType) == sum && uint32_t(shape.ResultType) == sum &&
         !shape.saturatingAccumulation;
}

} // namespace

void dropDependentFeatures(Target &target) {
  target.subgroupCollectives &= target.subgroupSize != 0;
  if (!target.hasMatrices() || !target.float16 || !target.storage16 ||
      target.subgroupSize == 0)
    target.matrixM = target.matrixN = target.matrixK = 0;
  if (!matrixLayoutOf(target))
    target.matrixLayout = 0;
}

void Features::link(bool withSubgroups, bool withMatrices, bool withAtomics) {
  chain(core, v11);
  chain(core, v12);
  if (withSubgroups)
    chain(core, subgroups);
  if (withMatrices)
    chain(core, matrices);
  if (withAtomics)
    chain(core, atomics);
}

template <typename T>
T PhysicalDevice::query(VkStructureType type) const {
  T result{type};
  VkPhysicalDeviceProperties2 all{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &result};
  instance.vkGetPhysicalDeviceProperties2(handle, &all);
  return result;
}

PhysicalDevice::PhysicalDevice(const Instance &instance,
                               VkPhysicalDevice handle)
    : instance(instance), handle(handle) {
  instance.vkGetPhysicalDeviceProperties(handle, &properties);
  instance.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  enumerate(queueFamilies, [&](auto... arguments) {
    instance.vkGetPhysicalDeviceQueueFamilyProperties(handle, arguments...);
    return VK_SUCCESS;
  });
  VkResult listed = enumerate(extensions, [&](auto... arguments) {
    return instance.vkEnumerateDeviceExtensionProperties(handle, nullptr,
                                                         arguments...);
  });
  queried =
      check(listed, concat("list the extensions of ", properties.deviceName));

  info.name = info.target.name = properties.deviceName;
  info.type = toDeviceType(properties.deviceType);
  info.vulkanVersion = concat(VK_API_VERSION_MAJOR(properties.apiVersion), ".",
                              VK_API_VERSION_MINOR(properties.apiVersion), ".",
                              VK_API_VERSION_PATCH(properties.apiVersion));
  for (const auto &heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
      info.memoryBytes = std::max<uint64_t>(info.memoryBytes, heap.size);
  if (!isAtLeast(VK_API_VERSION_1_2)) {
    info.unusableReason =
        concat("it offers Vulkan ", info.vulkanVersion, ", and 1.2 is needed");
    return;
  }

  auto driver = query<VkPhysicalDeviceDriverProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
  info.driver = concat(driver.driverName, " ", driver.driverInfo);
  Features features;
  queryFeatures(features);
  describeLimits(features);
  if (!features.v12.bufferDeviceAddress)
    info.unusableReason = "it lacks the bufferDeviceAddress feature";
  else if (!chooseQueueFamily())
    info.unusableReason = "it has no compute queue";
}

Status PhysicalDevice::checkUsable() const {
  if (info.unusableReason.empty())
    return queried;
  return fail(Code::Unsupported, "cannot use ", info.name, ": ",
              info.unusableReason);
}

bool PhysicalDevice::hasExtension(std::string_view name) const {
  return std::ranges::any_of(extensions, [&](const auto &extension) {
    return name == extension.extensionName;
  });
}

bool PhysicalDevice::hasSubgroupControl() const {
  return isAtLeast(VK_API_VERSION_1_3) ||
         hasExtension(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
}

void PhysicalDevice::queryFeatures(Features &features) const {
  features.link(hasSubgroupControl(),
                hasExtension(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME),
                hasExtension(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME));
  instance.vkGetPhysicalDeviceFeatures2(handle, &features.core);
}

void PhysicalDevice::describeLimits(const Features &features) {
  const VkPhysicalDeviceLimits &limits = properties.limits;
  Target &target = info.target;
  target.maxWorkgroupSize = std::min(limits.maxComputeWorkGroupInvocations,
                                     limits.maxComputeWorkGroupSize[0]);
  target.sharedMemoryBytes = limits.maxComputeSharedMemorySize;
  // Kernels hold workgroup ids in signed 32-bit integers.
  target.maxGridWidth =
      std::min<uint32_t>(limits.maxComputeWorkGroupCount[0], INT32_MAX);
  floatControls = query<VkPhysicalDeviceFloatControlsProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  // Kernels that convert to f16 ask for rounding to nearest even.
  target.float16 =
      features.v12.shaderFloat16 && floatControls.shaderRoundingModeRTEFloat16;
  target.float64 = features.core.features.shaderFloat64;
  target.int64 = features.core.features.shaderInt64;
  target.storage8 =
      features.v12.storageBuffer8BitAccess && features.v12.shaderInt8;
  target.storage16 = features.v11.storageBuffer16BitAccess &&
                     features.core.features.shaderInt16;
  target.floatAtomicAdd = features.atomics.shaderBufferFloat32AtomicAdd &&
                          features.atomics.shaderSharedFloat32AtomicAdd;
  target.scalarLayout = features.v12.scalarBlockLayout;
  target.computeUnits = countComputeUnits();
  chooseSubgroupSize(features);
  // With that model enabled, the atomics of other kernels need its scope too.
  if (features.matrices.cooperativeMatrix && features.v12.vulkanMemoryModel &&
      features.v12.vulkanMemoryModelDeviceScope)
    chooseMatrixShape();
  dropDependentFeatures(target);

  maxAllocationBytes =
      query<VkPhysicalDeviceMaintenance3Properties>(
          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES)
          .maxMemoryAllocationSize;
  if (isAtLeast(VK_API_VERSION_1_3))
    maxAllocationBytes = std::min<uint64_t>(
        maxAllocationBytes,
        query<VkPhysicalDeviceMaintenance4Properties>(
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
            .maxBufferSize);
}

void PhysicalDevice::chooseSubgroupSize(const Features &features) {
  if (!features.subgroups.subgroupSizeControl ||
      !features.subgroups.computeFullSubgroups)
    return;
  auto basics = query<VkPhysicalDeviceSubgroupProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  subgroupSizes = query<VkPhysicalDeviceSubgroupSizeControlProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
  VkShaderStageFlags stages = basics.supportedStages;
  if (hasSeveralSubgroupSizes())
    stages &= subgroupSizes.requiredSubgroupSizeStages;
  if (!(stages & VK_SHADER_STAGE_COMPUTE_BIT) ||
      !(basics.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT))
    return;

  // Most GPUs offer 32, so that a plan for one of them also runs on the others.
  requireSubgroupSize(std::max(std::min(32U, subgroupSizes.maxSubgroupSize),
                               subgroupSizes.minSubgroupSize));
  constexpr VkSubgroupFeatureFlags kCollectives =
      VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
      VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
      VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT;
  info.target.subgroupCollectives =
      (basics.supportedOperations & kCollectives) == kCollectives;
}

void PhysicalDevice::requireSubgroupSize(uint32_t size) {
  uint64_t threads =
      uint64_t{subgroupSizes.maxComputeWorkgroupSubgroups} * size;
  Target &target = info.target;
  // Portable plans must still run.
  bool isUsable = size >= subgroupSizes.minSubgroupSize &&
                  threads >= Target().maxWorkgroupSize;
  target.subgroupSize = isUsable ? size : 0;
  if (isUsable)
    target.maxWorkgroupSize =
        std::min<uint64_t>(target.maxWorkgroupSize, threads);
}

void PhysicalDevice::chooseMatrixShape() {
  auto list = instance.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR;
  if (!list)
    return;
  std::vector<VkCooperativeMatrixPropertiesKHR> shapes;
  if (VkResult result = enumerate(
          shapes, [&](auto... arguments) { return list(handle, arguments...); },
          {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}))
    queried = check(result, concat("list the matrix shapes of ", info.name));
  // Kernels sum in f32, and round the sums to an f16 matrix of the same shape.
  std::erase_if(shapes, [all = shapes](const auto &shape) {
    auto holdsHalves = [&](const auto &other) {
      return other.MSize == shape.MSize && other.NSize == shape.NSize &&
             multipliesHalvesInto(VK_COMPONENT_TYPE_FLOAT16_KHR, other);
    };
    return !multipliesHalvesInto(VK_COMPONENT_TYPE_FLOAT32_KHR, shape) ||
           std::ranges::none_of(all, holdsHalves) ||
           !std::ranges::all_of(
               std::array{shape.MSize, shape.NSize, shape.KSize}, isMatrixSide);
  });
  // Tiles are modelled on 16 x 16 x 16, so the nearest shape is taken.
  auto best = std::ranges::min_element(shapes, {}, [](const auto &shape) {
    int doublings = 0;
    for (uint32_t side : {shape.MSize, shape.NSize, shape.KSize})
      doublings += std::abs(std::countr_zero(side) - 4);
    return doublings;
  });
  if (best == shapes.end())
    return;
  info.target.matrixM = best->MSize;
  info.target.matrixN = best->NSize;
  info.target.matrixK = best->KSize;

  // Only these drivers have been measured. An open device checks the guess.
  constexpr uint32_t kNvidia = 0x10de;
  if (properties.vendorID == kNvidia ||
      properties.vendorID == VK_VENDOR_ID_MESA)
    for (uint32_t i = 0; i < std::size(kMatrixLayouts); ++i)
      if (kMatrixLayouts[i].suits(info.target))
        info.target.matrixLayout = i + 1;
}

uint32_t PhysicalDevice::countComputeUnits() const {
  if (hasExtension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    return query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  if (hasExtension(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
    return query<VkPhysicalDeviceShaderCoreProperties2AMD>(
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  if (hasExtension(VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME))
    return query<VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM>(
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM)
        .shaderCoreCount;
  return 0;
}

std::optional<uint32_t> PhysicalDevice::chooseQueueFamily() const {
  std::optional<uint32_t> withGraphics;
  for (uint32_t family = 0; family < queueFamilies.size(); ++family) {
    VkQueueFlags flags = queueFamilies[family].queueFlags;
    if (!(flags & VK_QUEUE_COMPUTE_BIT))
      continue;
    if (!(flags & VK_QUEUE_GRAPHICS_BIT))
      return family;
    withGraphics = withGraphics.value_or(family);
  }
  return withGraphics;
}

Result<VkDevice> PhysicalDevice::createDevice(uint32_t queueFamily) const {
  const Target &target = info.target;
  bool subgroups = target.subgroupSize != 0;
  Features enabled;
  enabled.link(subgroups, target.hasMatrices(), target.floatAtomicAdd);
  enabled.core.features.shaderFloat64 = target.float64;
  enabled.core.features.shaderInt64 = target.int64;
  enabled.v11.storageBuffer16BitAccess = target.storage16;
  enabled.v12.storageBuffer8BitAccess = target.storage8;
  enabled.core.features.shaderInt16 = target.storage16;
  enabled.v12.shaderInt8 = target.storage8;
  enabled.v12.shaderFloat16 = target.float16;
  enabled.v12.scalarBlockLayout = target.scalarLayout;
  enabled.v12.bufferDeviceAddress = true;
  // Vulkan 1.2 always has it, and only with it can the host hold a queue.
  enabled.v12.timelineSemaphore = true;
  enabled.v12.vulkanMemoryModel = target.hasMatrices();
  enabled.v12.vulkanMemoryModelDeviceScope = target.hasMatrices();
  enabled.subgroups.subgroupSizeControl = true;
  enabled.subgroups.computeFullSubgroups = true;
  enabled.matrices.cooperativeMatrix = true;
  enabled.atomics.shaderBufferFloat32AtomicAdd = true;
  enabled.atomics.shaderSharedFloat32AtomicAdd = true;

  std::vector<const char *> names;
  if (subgroups && !isAtLeast(VK_API_VERSION_1_3))
    names.push_back(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  if (target.hasMatrices())
    names.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  if (target.floatAtomicAdd)
    names.push_back(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
  // A device that offers this one must have it enabled.
  if (const char *subset = "VK_KHR_portability_subset"; hasExtension(subset))
    names.push_back(subset);

  float priority = 1;
  VkDeviceQueueCreateInfo queue{.sType =
                                    VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                .queueFamilyIndex = queueFamily,
                                .queueCount = 1,
                                .pQueuePriorities = &priority};
  VkDeviceCreateInfo request{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &enabled.core,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount =
                                 static_cast<uint32_t>(names.size()),
                             .ppEnabledExtensionNames = names.data()};
  VkDevice device = VK_NULL_HANDLE;
  GRAPHC_TRY(check(instance.vkCreateDevice(handle, &request, nullptr, &device),
                   concat("open ", info.name)));
  return device;
}

} // namespace graphc::runtime::vulkan

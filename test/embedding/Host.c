#include "Host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void require(int condition, const char *text, int line) {
  if (condition)
    return;
  fprintf(stderr, "line %d: %s does not hold; last error: %s\n", line, text,
          graphc_last_error());
  exit(1);
}

int costlyCalls;

static VkResult countSubmit(VkQueue queue, uint32_t count,
                            const VkSubmitInfo *submits, VkFence fence) {
  __atomic_add_fetch(&costlyCalls, 1, __ATOMIC_RELAXED);
  return vkQueueSubmit(queue, count, submits, fence);
}

static VkResult countWait(VkDevice device, uint32_t count,
                          const VkFence *fences, VkBool32 all,
                          uint64_t timeout) {
  __atomic_add_fetch(&costlyCalls, 1, __ATOMIC_RELAXED);
  return vkWaitForFences(device, count, fences, all, timeout);
}

static VkResult countAllocate(VkDevice device, const VkMemoryAllocateInfo *info,
                              const VkAllocationCallbacks *callbacks,
                              VkDeviceMemory *memory) {
  __atomic_add_fetch(&costlyCalls, 1, __ATOMIC_RELAXED);
  return vkAllocateMemory(device, info, callbacks, memory);
}

static VkResult countCompile(VkDevice device, VkPipelineCache cache,
                             uint32_t count,
                             const VkComputePipelineCreateInfo *infos,
                             const VkAllocationCallbacks *callbacks,
                             VkPipeline *pipelines) {
  __atomic_add_fetch(&costlyCalls, 1, __ATOMIC_RELAXED);
  return vkCreateComputePipelines(device, cache, count, infos, callbacks,
                                  pipelines);
}

static PFN_vkVoidFunction lookUpOnDevice(VkDevice device, const char *name) {
  if (strcmp(name, "vkQueueSubmit") == 0)
    return (PFN_vkVoidFunction)countSubmit;
  if (strcmp(name, "vkWaitForFences") == 0)
    return (PFN_vkVoidFunction)countWait;
  if (strcmp(name, "vkAllocateMemory") == 0)
    return (PFN_vkVoidFunction)countAllocate;
  if (strcmp(name, "vkCreateComputePipelines") == 0)
    return (PFN_vkVoidFunction)countCompile;
  return vkGetDeviceProcAddr(device, name);
}

static PFN_vkVoidFunction lookUp(VkInstance instance, const char *name) {
  if (strcmp(name, "vkGetDeviceProcAddr") == 0)
    return (PFN_vkVoidFunction)lookUpOnDevice;
  return vkGetInstanceProcAddr(instance, name);
}

/* The layer prints its messages, which the test looks for. */
static VkInstance createInstance(uint32_t version) {
  const char *layer = "VK_LAYER_KHRONOS_validation";
  const char *extension = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
  VkValidationFeatureEnableEXT synchronisation =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  VkValidationFeaturesEXT checks = {
      .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
      .enabledValidationFeatureCount = 1,
      .pEnabledValidationFeatures = &synchronisation};
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = version};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pNext = &checks,
                               .pApplicationInfo = &application,
                               .enabledLayerCount = 1,
                               .ppEnabledLayerNames = &layer,
                               .enabledExtensionCount = 1,
                               .ppEnabledExtensionNames = &extension};
  VkInstance instance;
  REQUIRE(vkCreateInstance(&info, NULL, &instance) == VK_SUCCESS);
  return instance;
}

static VkPhysicalDevice findDevice(VkInstance instance, const char *name) {
  VkPhysicalDevice devices[16];
  uint32_t count = 16;
  vkEnumeratePhysicalDevices(instance, &count, devices);
  for (uint32_t i = 0; i < count; ++i) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(devices[i], &properties);
    if (strcmp(properties.deviceName, name) == 0)
      return devices[i];
  }
  return NULL;
}

static void createDevice(graphc_host_device *vulkan) {
  float priority = 1;
  VkDeviceQueueCreateInfo queue = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = vulkan->queue_family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  VkPhysicalDeviceVulkan12Features features = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .bufferDeviceAddress = VK_TRUE};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &features,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue};
  REQUIRE(vkCreateDevice(vulkan->physical_device, &info, NULL,
                         &vulkan->device) == VK_SUCCESS);
  vulkan->enabled_features = GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS;
  vkGetDeviceQueue(vulkan->device, vulkan->queue_family, 0, &vulkan->queue);
}

/* Every buffer can be put into some coherent memory that the host sees. */
static uint32_t findMemoryType(VkPhysicalDevice device, uint32_t allowed) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device, &memory);
  uint32_t type = 0;
  while (!(allowed >> type & 1) || !(memory.memoryTypes[type].propertyFlags &
                                     VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
    ++type;
  return type;
}

static void createBuffer(Host *host, VkDeviceSize size) {
  VkDevice device = host->vulkan.device;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = size,
                             .usage =
                                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  REQUIRE(vkCreateBuffer(device, &info, NULL, &host->buffer) == VK_SUCCESS);
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, host->buffer, &needs);
  VkMemoryAllocateFlagsInfo flags = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
      findMemoryType(host->vulkan.physical_device, needs.memoryTypeBits)};
  void *mapped;
  REQUIRE(vkAllocateMemory(device, &allocation, NULL, &host->memory) ==
          VK_SUCCESS);
  REQUIRE(vkBindBufferMemory(device, host->buffer, host->memory, 0) ==
          VK_SUCCESS);
  REQUIRE(vkMapMemory(device, host->memory, 0, size, 0, &mapped) == VK_SUCCESS);
  host->bytes = mapped;
}

Host openHost(const char *name, VkDeviceSize bufferSize) {
  Host host = {.vulkan = {.size = sizeof(graphc_host_device),
                          .get_instance_proc_addr = lookUp,
                          .api_version = VK_API_VERSION_1_2}};
  host.vulkan.instance = createInstance(host.vulkan.api_version);
  host.vulkan.physical_device = findDevice(host.vulkan.instance, name);
  REQUIRE(host.vulkan.physical_device != NULL);
  createDevice(&host.vulkan);
  createBuffer(&host, bufferSize);
  VkCommandPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .queueFamilyIndex = host.vulkan.queue_family};
  REQUIRE(vkCreateCommandPool(host.vulkan.device, &pool, NULL, &host.pool) ==
          VK_SUCCESS);
  return host;
}

VkCommandBuffer beginCommands(const Host *host) {
  VkCommandBufferAllocateInfo request = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = host->pool,
      .commandBufferCount = 1};
  VkCommandBufferBeginInfo begin = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  REQUIRE(vkAllocateCommandBuffers(host->vulkan.device, &request, &commands) ==
          VK_SUCCESS);
  REQUIRE(vkBeginCommandBuffer(commands, &begin) == VK_SUCCESS);
  return commands;
}

void closeHost(Host *host) {
  VkDevice device = host->vulkan.device;
  vkDestroyCommandPool(device, host->pool, NULL);
  vkDestroyBuffer(device, host->buffer, NULL);
  vkFreeMemory(device, host->memory, NULL);
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(host->vulkan.instance, NULL);
}

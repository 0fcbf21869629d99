#include "Gpu.h"

#include <stdio.h>
#include <stdlib.h>

enum { kMaxCount = 32, kGroupSide = 8 };

void fail(const char *message) {
  fprintf(stderr, "vulkan-frame: %s\n", message);
  exit(1);
}

#define CHECK(call) ((call) < VK_SUCCESS ? fail(#call " failed") : (void)0)

/* The first discrete GPU, or else the first device. */
static VkPhysicalDevice chooseDevice(VkInstance instance) {
  VkPhysicalDevice devices[kMaxCount];
  uint32_t count = kMaxCount;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, devices));
  VkPhysicalDevice chosen = VK_NULL_HANDLE;
  for (uint32_t i = 0; i < count; ++i) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(devices[i], &properties);
    if (properties.apiVersion < VK_API_VERSION_1_2)
      continue;
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
      return devices[i];
    if (!chosen)
      chosen = devices[i];
  }
  if (!chosen)
    fail("there is no Vulkan 1.2 device");
  return chosen;
}

static uint32_t chooseQueueFamily(VkPhysicalDevice device) {
  VkQueueFamilyProperties families[kMaxCount];
  uint32_t count = kMaxCount, family = 0;
  vkGetPhysicalDeviceQueueFamilyProperties(device, &count, families);
  while (family < count &&
         !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++family;
  if (family == count)
    fail("the device has no compute queue");
  return family;
}

typedef struct Features {
  VkPhysicalDeviceFeatures2 v10;
  VkPhysicalDeviceVulkan11Features v11;
  VkPhysicalDeviceVulkan12Features v12;
} Features;

static void chain(Features *features) {
  *features = (Features){
      {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
       .pNext = &features->v11},
      {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
       .pNext = &features->v12},
      {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES}};
}

/* This knows the features of core Vulkan 1.2. graphc is told that the others
 * are off, and chooses a plan that does without them. */
static void createDevice(graphc_host_device *vulkan, graphc_features wanted) {
  Features present, enabled;
  chain(&present);
  chain(&enabled);
  vkGetPhysicalDeviceFeatures2(vulkan->physical_device, &present.v10);
#define OFFER(feature, member)                                                 \
  if ((wanted & (feature)) && present.member) {                                \
    enabled.member = VK_TRUE;                                                  \
    vulkan->enabled_features |= (feature);                                     \
  }
  OFFER(GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS, v12.bufferDeviceAddress)
  OFFER(GRAPHC_FEATURE_SHADER_FLOAT16, v12.shaderFloat16)
  OFFER(GRAPHC_FEATURE_SHADER_FLOAT64, v10.features.shaderFloat64)
  OFFER(GRAPHC_FEATURE_SHADER_INT64, v10.features.shaderInt64)
  OFFER(GRAPHC_FEATURE_STORAGE_BUFFER_8BIT_ACCESS, v12.storageBuffer8BitAccess)
  OFFER(GRAPHC_FEATURE_STORAGE_BUFFER_16BIT_ACCESS,
        v11.storageBuffer16BitAccess)
#undef OFFER

  float priority = 1;
  VkDeviceQueueCreateInfo queue = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = vulkan->queue_family,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &enabled.v10,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue};
  CHECK(vkCreateDevice(vulkan->physical_device, &info, NULL, &vulkan->device));
  vkGetDeviceQueue(vulkan->device, vulkan->queue_family, 0, &vulkan->queue);
}

Gpu openGpu(graphc_features wanted) {
  Gpu gpu = {.vulkan = {.size = sizeof(graphc_host_device),
                        .get_instance_proc_addr = vkGetInstanceProcAddr,
                        .api_version = VK_API_VERSION_1_2}};
  graphc_host_device *vulkan = &gpu.vulkan;
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pApplicationName = "vulkan-frame",
                                   .apiVersion = vulkan->api_version};
  VkInstanceCreateInfo instance = {.sType =
                                       VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                   .pApplicationInfo = &application};
  CHECK(vkCreateInstance(&instance, NULL, &vulkan->instance));
  vulkan->physical_device = chooseDevice(vulkan->instance);
  vulkan->queue_family = chooseQueueFamily(vulkan->physical_device);
  createDevice(vulkan, wanted);

  VkCommandPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .queueFamilyIndex = vulkan->queue_family};
  CHECK(vkCreateCommandPool(vulkan->device, &pool, NULL, &gpu.pool));
  VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                   sizeof(PassArguments)};
  VkPipelineLayoutCreateInfo layout = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .pushConstantRangeCount = 1,
      .pPushConstantRanges = &arguments};
  CHECK(vkCreatePipelineLayout(vulkan->device, &layout, NULL, &gpu.layout));
  return gpu;
}

void closeGpu(const Gpu *gpu) {
  vkDestroyPipelineLayout(gpu->vulkan.device, gpu->layout, NULL);
  vkDestroyCommandPool(gpu->vulkan.device, gpu->pool, NULL);
  vkDestroyDevice(gpu->vulkan.device, NULL);
  vkDestroyInstance(gpu->vulkan.instance, NULL);
}

static uint32_t chooseMemoryType(const Gpu *gpu, uint32_t allowed,
                                 VkMemoryPropertyFlags properties) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu->vulkan.physical_device, &memory);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type)
    if ((allowed >> type & 1) &&
        (memory.memoryTypes[type].propertyFlags & properties) == properties)
      return type;
  fail("the device has no suitable memory");
  return 0;
}

Buffer createBuffer(const Gpu *gpu, VkDeviceSize size,
                    VkMemoryPropertyFlags properties) {
  VkDevice device = gpu->vulkan.device;
  Buffer buffer = {.size = size};
  /* graphc needs both of these usages. */
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                             VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = size,
                             .usage = usage};
  CHECK(vkCreateBuffer(device, &info, NULL, &buffer.handle));

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
  VkMemoryAllocateFlagsInfo addressable = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .pNext = &addressable,
      .allocationSize = needs.size,
      .memoryTypeIndex =
          chooseMemoryType(gpu, needs.memoryTypeBits, properties)};
  CHECK(vkAllocateMemory(device, &allocation, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
  if (properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)
    CHECK(vkMapMemory(device, buffer.memory, 0, size, 0, &buffer.mapped));

  VkBufferDeviceAddressInfo query = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
      .buffer = buffer.handle};
  buffer.address = vkGetBufferDeviceAddress(device, &query);
  return buffer;
}

void destroyBuffer(const Gpu *gpu, const Buffer *buffer) {
  vkDestroyBuffer(gpu->vulkan.device, buffer->handle, NULL);
  vkFreeMemory(gpu->vulkan.device, buffer->memory, NULL);
}

VkPipeline createPass(const Gpu *gpu, const uint32_t *code, size_t size) {
  VkDevice device = gpu->vulkan.device;
  VkShaderModuleCreateInfo shader = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
      .codeSize = size,
      .pCode = code};
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = "main"},
      .layout = gpu->layout};
  VkPipeline pass;
  CHECK(vkCreateShaderModule(device, &shader, NULL, &info.stage.module));
  CHECK(
      vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pass));
  vkDestroyShaderModule(device, info.stage.module, NULL);
  return pass;
}

void recordPass(const Gpu *gpu, VkCommandBuffer commands, VkPipeline pass,
                PassArguments arguments) {
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pass);
  vkCmdPushConstants(commands, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                     sizeof arguments, &arguments);
  vkCmdDispatch(commands, (arguments.width + kGroupSide - 1) / kGroupSide,
                (arguments.height + kGroupSide - 1) / kGroupSide, 1);
}

VkCommandBuffer beginFrame(const Gpu *gpu) {
  VkCommandBuffer commands;
  VkCommandBufferAllocateInfo one = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = gpu->pool,
      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = 1};
  CHECK(vkAllocateCommandBuffers(gpu->vulkan.device, &one, &commands));
  VkCommandBufferBeginInfo once = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  CHECK(vkBeginCommandBuffer(commands, &once));
  return commands;
}

void submitAndWait(const Gpu *gpu, VkCommandBuffer commands) {
  CHECK(vkEndCommandBuffer(commands));
  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(gpu->vulkan.queue, 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(gpu->vulkan.queue));
}

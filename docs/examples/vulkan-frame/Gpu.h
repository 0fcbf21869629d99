/* The Vulkan that an application has with or without graphc. Every function
 * ends the program if it fails. */
#ifndef VULKAN_FRAME_GPU_H
#define VULKAN_FRAME_GPU_H

#include <graphc/runtime.h>

#include <vulkan/vulkan.h>

typedef struct Gpu {
  /** The handles and features, in the form that graphc adopts. */
  graphc_host_device vulkan;
  VkCommandPool pool;
  VkPipelineLayout layout;
} Gpu;

typedef struct Buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceAddress address;
  VkDeviceSize size;
  /** Null unless the buffer is host-visible. */
  void *mapped;
} Buffer;

/** The push constants of Pass.glsl. */
typedef struct PassArguments {
  VkDeviceAddress planes, pixels;
  uint32_t width, height;
} PassArguments;

void fail(const char *message);

/** Opens a Vulkan 1.2 device with those of `wanted` that it has. */
Gpu openGpu(graphc_features wanted);
void closeGpu(const Gpu *gpu);

Buffer createBuffer(const Gpu *gpu, VkDeviceSize size,
                    VkMemoryPropertyFlags properties);
void destroyBuffer(const Gpu *gpu, const Buffer *buffer);

VkPipeline createPass(const Gpu *gpu, const uint32_t *code, size_t size);
void recordPass(const Gpu *gpu, VkCommandBuffer commands, VkPipeline pass,
                PassArguments arguments);

VkCommandBuffer beginFrame(const Gpu *gpu);
void submitAndWait(const Gpu *gpu, VkCommandBuffer commands);

#endif

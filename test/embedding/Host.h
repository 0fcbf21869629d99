/* The Vulkan side of an application that embeds graphc. */
#ifndef GRAPHC_TEST_HOST_H
#define GRAPHC_TEST_HOST_H

#include <graphc/runtime.h>

#include <vulkan/vulkan.h>

/** Ends the program, with graphc's last error, unless `condition` holds. */
#define REQUIRE(condition) require(condition, #condition, __LINE__)
void require(int condition, const char *text, int line);

typedef struct Host {
  graphc_host_device vulkan;
  VkCommandPool pool;
  /** One mapped buffer for all tensors. */
  VkBuffer buffer;
  VkDeviceMemory memory;
  char *bytes;
} Host;

/** How often the functions that graphc was given have been asked to submit,
 * wait, allocate memory or compile. */
extern int costlyCalls;

/** Opens the device called `name` as Vulkan 1.2, with no optional feature. */
Host openHost(const char *name, VkDeviceSize bufferSize);
VkCommandBuffer beginCommands(const Host *host);
void closeHost(Host *host);

#endif

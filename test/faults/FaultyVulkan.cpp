// Stands in for libvulkan.so.1, passes calls on to it, counts them, and makes
// them fail. A failed call never reaches the validation layer, which therefore
// sees what graphc then does with objects that are still in use.
//
// A lost device is as unhelpful as the specification allows: it says so once,
// its memory holds garbage, and all later submits and waits "succeed".
#include "test/faults/FaultyVulkan.h"

#include "runtime/vulkan/Api.h"
#include "test/faults/CommandLog.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

namespace faults {
namespace {

template <typename Pointer>
Pointer fromLoader(const char *name) {
  static void *loader = dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<Pointer>(dlsym(loader, name));
}

/// The same for a device and its queues, by the loader's interface.
void *keyOf(void *handle) { return *static_cast<void **>(handle); }

struct Function {
  PFN_vkVoidFunction wrapper = nullptr;
  VkResult error = VK_SUCCESS;
  PFN_vkVoidFunction real = nullptr;
  int calls = 0, failures = 0;
};

struct Memory {
  VkDevice device;
  VkDeviceSize size;
  void *mapped = nullptr;
};

struct State {
  State();
  /// Counts a call, and tells whether it is to fail.
  bool strikes(const std::string &name) {
    Function &function = functions.at(name);
    int call = function.calls++;
    bool fails = name == victim &&
                 (call == index || (call > index && kind == "lasting"));
    function.failures += fails;
    return fails;
  }
  void lose(void *key) {
    VkDevice device = devices.at(key);
    fromLoader<PFN_vkDeviceWaitIdle>("vkDeviceWaitIdle")(device);
    for (auto [handle, memory] : memories)
      if (memory.device == device && memory.mapped)
        std::memset(memory.mapped, 0x7b, memory.size);
    lost.insert(key);
  }

  std::mutex mutex;
  std::map<std::string, Function> functions;
  std::string kind, victim;
  int index = 0;
  std::map<void *, VkDevice> devices;
  std::set<void *> lost;
  std::map<VkDeviceMemory, Memory> memories;
};

/// Never destroyed, since graphc may call during exit.
State &state() {
  static auto *state = new State;
  return *state;
}

template <size_t Size>
struct Name {
  constexpr Name(const char (&name)[Size]) { std::copy_n(name, Size, text); }
  constexpr bool is(auto... names) const {
    return ((std::string_view(text) == names) || ...);
  }
  char text[Size];
};

/// Notes what a successful call made.
template <Name name>
void follow(const auto &arguments) {
  using std::get;
  if constexpr (name.is("vkCreateDevice")) {
    state().devices[keyOf(*get<3>(arguments))] = *get<3>(arguments);
    state().lost.erase(keyOf(*get<3>(arguments)));
  } else if constexpr (name.is("vkAllocateMemory")) {
    state().memories[*get<3>(arguments)] = {get<0>(arguments),
                                            get<1>(arguments)->allocationSize};
  } else if constexpr (name.is("vkMapMemory")) {
    state().memories.at(get<1>(arguments)).mapped = *get<5>(arguments);
  }
}

template <Name name, typename Result, typename... Arguments>
Result wrapper(Arguments... values) {
  std::tuple arguments(values...);
  std::unique_lock lock(state().mutex);
  Function &function = state().functions.at(name.text);
  auto real = reinterpret_cast<Result (*)(Arguments...)>(function.real);
  bool fails = state().strikes(name.text);
  if constexpr (std::is_void_v<Result>) {
    if constexpr (name.is("vkFreeMemory"))
      state().memories.erase(std::get<1>(arguments));
    real(values...);
    logCommand<name>(arguments);
    // So that graphc has to flush and invalidate.
    if constexpr (name.is("vkGetPhysicalDeviceMemoryProperties"))
      for (VkMemoryType &type : std::get<1>(arguments)->memoryTypes)
        type.propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  } else {
    if constexpr (name.is("vkQueueSubmit", "vkWaitForFences",
                          "vkGetFenceStatus", "vkGetQueryPoolResults")) {
      void *key = keyOf(std::get<0>(arguments));
      if (state().lost.contains(key))
        return VK_SUCCESS;
      if (fails && state().kind == "loss") {
        state().lose(key);
        return VK_ERROR_DEVICE_LOST;
      }
    }
    if (fails)
      return function.error;
    // A log must not depend on the device's pace, so polling is never lucky.
    if (name.is("vkGetFenceStatus") && commandLog())
      return VK_NOT_READY;
    // `lose` needs the queue to itself.
    if (!name.is("vkQueueSubmit", "vkQueueWaitIdle"))
      lock.unlock();
    VkResult result = real(values...);
    if (!lock)
      lock.lock();
    if (result == VK_SUCCESS) {
      follow<name>(arguments);
      logCommand<name>(arguments);
    }
    return result;
  }
}

template <Name name, typename Result, typename... Arguments>
PFN_vkVoidFunction wrapperLike(Result (*)(Arguments...)) {
  return reinterpret_cast<PFN_vkVoidFunction>(
      &wrapper<name, Result, Arguments...>);
}

State::State() {
  constexpr VkResult kHost = VK_ERROR_OUT_OF_HOST_MEMORY,
                     kDevice = VK_ERROR_OUT_OF_DEVICE_MEMORY;
#define WRAP(name, error)                                                      \
  functions[#name] = {wrapperLike<#name>(PFN_##name()), error}
#define COUNT(name) WRAP(name, VK_SUCCESS)
  WRAP(vkAllocateCommandBuffers, kHost);
  WRAP(vkAllocateMemory, kDevice);
  WRAP(vkBeginCommandBuffer, kHost);
  WRAP(vkBindBufferMemory, kDevice);
  WRAP(vkCreateBuffer, kHost);
  WRAP(vkCreateCommandPool, kHost);
  WRAP(vkCreateComputePipelines, kHost);
  WRAP(vkCreateDebugUtilsMessengerEXT, kHost);
  WRAP(vkCreateDevice, VK_ERROR_INITIALIZATION_FAILED);
  WRAP(vkCreateFence, kHost);
  WRAP(vkCreateInstance, kHost);
  WRAP(vkCreatePipelineCache, kHost);
  WRAP(vkCreatePipelineLayout, kHost);
  WRAP(vkCreateQueryPool, kDevice);
  WRAP(vkCreateShaderModule, kHost);
  WRAP(vkEndCommandBuffer, kDevice);
  WRAP(vkEnumerateDeviceExtensionProperties, kHost);
  WRAP(vkEnumerateInstanceExtensionProperties, kHost);
  WRAP(vkEnumeratePhysicalDevices, kHost);
  WRAP(vkFlushMappedMemoryRanges, kHost);
  WRAP(vkGetFenceStatus, kHost);
  WRAP(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, kHost);
  WRAP(vkGetPipelineCacheData, kHost);
  WRAP(vkGetQueryPoolResults, kHost);
  WRAP(vkInvalidateMappedMemoryRanges, kHost);
  WRAP(vkMapMemory, VK_ERROR_MEMORY_MAP_FAILED);
  WRAP(vkQueueSubmit, kDevice);
  WRAP(vkResetCommandPool, kDevice);
  WRAP(vkResetFences, kDevice);
  WRAP(vkWaitForFences, kHost);
  COUNT(vkCmdCopyBuffer);
  COUNT(vkCmdDispatch);
  COUNT(vkCmdDispatchBase);
  COUNT(vkCmdFillBuffer);
  COUNT(vkCmdPipelineBarrier);
  COUNT(vkDestroyBuffer);
  COUNT(vkDestroyCommandPool);
  COUNT(vkDestroyDevice);
  COUNT(vkDestroyFence);
  COUNT(vkDestroyInstance);
  COUNT(vkDestroyPipeline);
  COUNT(vkDestroyPipelineCache);
  COUNT(vkDestroyPipelineLayout);
  COUNT(vkDestroyQueryPool);
  COUNT(vkDestroyShaderModule);
  COUNT(vkFreeMemory);
  COUNT(vkGetPhysicalDeviceMemoryProperties);
  COUNT(vkQueueWaitIdle);
}

PFN_vkVoidFunction wrap(const char *name, PFN_vkVoidFunction real) {
  std::lock_guard lock(state().mutex);
  auto found = state().functions.find(name);
  if (!real || found == state().functions.end())
    return real;
  found->second.real = real;
  return found->second.wrapper;
}

/// The loader's own entry points serve every device.
PFN_vkVoidFunction lookUpOnDevice(VkDevice device, const char *name) {
  if (auto shared = fromLoader<PFN_vkVoidFunction>(name);
      shared && state().functions.contains(name))
    return wrap(name, shared);
  return fromLoader<PFN_vkGetDeviceProcAddr>("vkGetDeviceProcAddr")(device,
                                                                    name);
}

[[gnu::constructor]] void planFromEnvironment() {
  if (const char *text = std::getenv("GRAPHC_TEST_FAULT")) {
    plan(text);
    std::atexit(report);
  }
}

} // namespace

void plan(const char *text) {
  std::lock_guard lock(state().mutex);
  char kind[16] = "", victim[64] = "";
  std::sscanf(text, "%15s %63s %d", kind, victim, &state().index);
  state().kind = kind;
  state().victim = victim;
  for (auto &[name, function] : state().functions)
    function.calls = function.failures = 0;
}

void heal() {
  std::lock_guard lock(state().mutex);
  state().victim.clear();
}

void report() {
  std::lock_guard lock(state().mutex);
  const char *before = "vulkan: {";
  for (const auto &[name, function] : state().functions)
    std::fprintf(stderr, "%s\"%s\": [%d, %d]", std::exchange(before, ", "),
                 name.c_str(), function.calls, function.failures);
  std::fputs("}\n", stderr);
}

/// volk declares a variable of this name.
extern "C" [[gnu::visibility("default")]] PFN_vkVoidFunction
lookUp(VkInstance instance, const char *name) __asm__("vkGetInstanceProcAddr");

PFN_vkVoidFunction lookUp(VkInstance instance, const char *name) {
  if (std::string_view(name) == "vkGetDeviceProcAddr")
    return reinterpret_cast<PFN_vkVoidFunction>(lookUpOnDevice);
  return wrap(name, fromLoader<PFN_vkGetInstanceProcAddr>(
                        "vkGetInstanceProcAddr")(instance, name));
}

} // namespace faults

#include "runtime/vulkan/Instance.h"

#include "runtime/Device.h"
#include "runtime/Fork.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace graphc::runtime {

bool vulkanValidationRequested() {
  const char *value = std::getenv("GRAPHC_VULKAN_VALIDATION");
  return value && *value && std::string_view(value) != "0";
}

namespace vulkan {
namespace {

constexpr uint32_t kApiVersion = VK_API_VERSION_1_3;
constexpr const char *kValidationLayer = "VK_LAYER_KHRONOS_validation";
constexpr const char *kInstallHint =
    "\nnote: install your GPU's Vulkan driver; Debian's libvulkan1 and "
    "mesa-vulkan-drivers include a software device";

std::atomic<uint64_t> validationMessages;

VKAPI_ATTR VkBool32 VKAPI_CALL reportMessage(
    VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
    const VkDebugUtilsMessengerCallbackDataEXT *data, void *) {
  // NVIDIA's driver 580 itself looks this up on a device, and is warned.
  if (std::strstr(data->pMessage,
                  "vkGetPhysicalDeviceVideoEncodeQualityLevelPropertiesKHR"))
    return VK_FALSE;
  std::fprintf(stderr, "vulkan validation: %s\n", data->pMessage);
  ++validationMessages;
  return VK_FALSE;
}

Status listenToValidation(VkInstance instance) {
  VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = reportMessage};
  auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  return check(create(instance, &info, nullptr, &messenger),
               "listen to the validation layer");
}

Result<bool> loaderOffers(std::string_view name) {
  std::vector<VkExtensionProperties> extensions;
  VkResult result = enumerate(extensions, [](auto... arguments) {
    return vkEnumerateInstanceExtensionProperties(nullptr, arguments...);
  });
  GRAPHC_TRY(check(result, "start Vulkan"));
  for (const auto &extension : extensions)
    if (name == extension.extensionName)
      return true;
  return false;
}

Result<VkInstance> createHandle(bool validate) {
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .pEngineName = "graphc",
                                .apiVersion = kApiVersion};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  std::vector<const char *> extensions;
  // Without this the loader hides drivers that are layered on another API.
  GRAPHC_TRY_VALUE(hidesDrivers,
                   loaderOffers(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME));
  if (hidesDrivers) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
  auto synchronisation =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  VkValidationFeaturesEXT checks{
      .sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
      .enabledValidationFeatureCount = 1,
      .pEnabledValidationFeatures = &synchronisation};
  if (validate) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
    chain(info, checks);
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance handle = VK_NULL_HANDLE;
  VkResult result = vkCreateInstance(&info, nullptr, &handle);
  if (result == VK_ERROR_LAYER_NOT_PRESENT && validate)
    return fail(Code::Unsupported, "GRAPHC_VULKAN_VALIDATION is set, but ",
                kValidationLayer,
                " is missing or cannot be loaded\nnote: Debian has it in "
                "vulkan-validationlayers");
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return fail(Code::Unsupported, "no Vulkan driver was found", kInstallHint);
  GRAPHC_TRY(check(result, "start Vulkan"));
  return handle;
}

Result<Instance> createInstance() {
  if (volkInitialize() != VK_SUCCESS)
    return fail(Code::Unsupported,
                "the Vulkan loader (libvulkan.so.1) was not found",
                kInstallHint);
  if (!vkEnumerateInstanceVersion)
    return fail(Code::Unsupported,
                "the Vulkan loader is too old: it offers only Vulkan 1.0");
  bool validate = vulkanValidationRequested();
  GRAPHC_TRY_VALUE(handle, createHandle(validate));
  if (Status status = validate ? listenToValidation(handle) : Status();
      !status.ok()) {
    reinterpret_cast<PFN_vkDestroyInstance>(
        vkGetInstanceProcAddr(handle, "vkDestroyInstance"))(handle, nullptr);
    return status;
  }
  Instance instance(handle, kApiVersion, vkGetInstanceProcAddr);
  instance.validating = validate;
  return instance;
}

} // namespace

Result<Instance> Instance::shared() {
  [[maybe_unused]] static const bool watches = (watchForFork(), true);
  // Its handle is never destroyed: static objects may hold devices.
  static std::optional<Instance> instance;
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  if (!instance) {
    GRAPHC_TRY_VALUE(created, createInstance());
    instance = created;
  }
  return *instance;
}

Instance::Instance(VkInstance handle, uint32_t apiVersion,
                   PFN_vkGetInstanceProcAddr lookUp)
    : handle(handle), apiVersion(apiVersion) {
#define GRAPHC_LOAD(name)                                                      \
  name = reinterpret_cast<PFN_##name>(lookUp(handle, #name));
  GRAPHC_INSTANCE_FUNCTIONS(GRAPHC_LOAD)
#undef GRAPHC_LOAD
}

VolkDeviceTable Instance::loadFunctions(VkDevice device) const {
  // volk fills a table through this one global of its own.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  ::vkGetDeviceProcAddr = vkGetDeviceProcAddr;
  VolkDeviceTable table{};
  volkLoadDeviceTable(&table, device);
  return table;
}

Status Instance::checkValidation() const {
  if (!validating || validationMessages == 0)
    return {};
  return fail(Code::DeviceFailure,
              "the Vulkan validation layer reported problems, which are "
              "printed above");
}

} // namespace vulkan
} // namespace graphc::runtime

// The C API's functions on devices.
#include "runtime/SizedStruct.h"
#include "runtime/capi/Handles.h"
#include "runtime/vulkan/Context.h"

using namespace graphc::runtime;
using namespace graphc::runtime::capi;

namespace {

Result<graphc_device> adopt(const graphc_host_device &host) {
  GRAPHC_TRY(checkNotNull(
      {{"get_instance_proc_addr",
        reinterpret_cast<const void *>(host.get_instance_proc_addr)},
       {"instance", host.instance},
       {"physical_device", host.physical_device},
       {"device", host.device},
       {"queue", host.queue}}));
  if (host.api_version < VK_API_VERSION_1_2)
    return fail(Code::Unsupported,
                "the host's api_version must be 1.2 or later");
  if (!(host.enabled_features & GRAPHC_FEATURE_BUFFER_DEVICE_ADDRESS))
    return fail(Code::Unsupported,
                "the host must enable the bufferDeviceAddress feature");

  vulkan::PhysicalDevice physical(
      {host.instance, host.api_version, host.get_instance_proc_addr},
      host.physical_device);
  GRAPHC_TRY(physical.checkUsable());
  if (host.queue_family >= physical.queueFamilies.size() ||
      !(physical.queueFamilies[host.queue_family].queueFlags &
        VK_QUEUE_COMPUTE_BIT))
    return fail(Code::InvalidArgument, "queue family ", host.queue_family,
                " of ", physical.info.name, " does not compute");
  restrictTo(host.enabled_features, physical.info.target);
  vulkan::dropDependentFeatures(physical.info.target);
  GRAPHC_TRY(physical.applyRestrictions());
  GRAPHC_TRY_VALUE(context,
                   vulkan::Context::adopt(std::move(physical), host.device,
                                          host.queue_family, host.queue));
  return graphc_device{Device(context)};
}

} // namespace

graphc_status graphc_device_open(const char *selector, graphc_device **device) {
  return create(device, [&]() -> Result<graphc_device> {
    GRAPHC_TRY_VALUE(opened, Device::open(selector ? selector : ""));
    return graphc_device{opened};
  });
}

graphc_status graphc_device_adopt(const graphc_host_device *host,
                                  graphc_device **device) {
  return create(device, [&]() -> Result<graphc_device> {
    GRAPHC_TRY(checkNotNull({{"host", host}}));
    constexpr size_t kFirstSize =
        offsetof(graphc_host_device, queue) + sizeof(void *);
    GRAPHC_TRY_VALUE(known, readSized(host, kFirstSize, "host"));
    return adopt(known);
  });
}

const char *graphc_device_name(const graphc_device *device) {
  return device ? device->device.info().name.c_str() : "";
}

void graphc_device_destroy(graphc_device *device) { delete device; }

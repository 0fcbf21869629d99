#include "runtime/Device.h"

#include "runtime/vulkan/Transfer.h"

namespace graphc::runtime {

Result<Device> Device::open(std::string_view selector) {
  GRAPHC_TRY_VALUE(physical, vulkan::PhysicalDevice::find(selector));
  GRAPHC_TRY_VALUE(context, vulkan::Context::open(std::move(physical)));
  return Device(context);
}

const DeviceInfo &Device::info() const { return shared->physical.info; }

Counters Device::counters() const { return shared->counters(); }

Result<DeviceTensor> Device::allocate(const TensorType &type) const {
  std::optional<uint64_t> bytes = type.byteCount();
  if (!bytes)
    return fail(Code::InvalidArgument, "no tensor can be ", type.str());
  GRAPHC_TRY_VALUE(buffer, vulkan::Buffer::create(shared, *bytes,
                                                  vulkan::MemoryUse::Device,
                                                  type.str()));
  return DeviceTensor{type, buffer};
}

Result<DeviceTensor> Device::upload(const TensorView &tensor) const {
  GRAPHC_TRY_VALUE(result, allocate(tensor.type));
  vulkan::Piece whole{0,
                      {static_cast<const std::byte *>(tensor.data),
                       tensor.type.byteCount().value_or(0)}};
  GRAPHC_TRY(vulkan::upload(shared, {&whole, 1}, *result.buffer));
  return result;
}

Status Device::download(const DeviceTensor &tensor, void *destination) const {
  GRAPHC_TRY(checkHolds(tensor));
  return vulkan::download(shared, *tensor.buffer,
                          {static_cast<std::byte *>(destination),
                           tensor.type.byteCount().value_or(0)});
}

Status Device::checkHolds(const DeviceTensor &tensor) const {
  if (!tensor.buffer || &tensor.buffer->owner() != shared.get())
    return fail(Code::InvalidArgument, "a tensor of type ", tensor.type.str(),
                " is not on this device");
  if (tensor.type.byteCount().value_or(UINT64_MAX) > tensor.buffer->size())
    return fail(Code::InvalidArgument, "a tensor of type ", tensor.type.str(),
                " does not fit its ", tensor.buffer->size(), " bytes");
  return {};
}

} // namespace graphc::runtime

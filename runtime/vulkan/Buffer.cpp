#include "runtime/vulkan/Buffer.h"

#include <algorithm>

namespace graphc::runtime::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags kCoherent =
    VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// How well a memory type serves `use`; 0 if it cannot.
int suitability(VkMemoryPropertyFlags flags, MemoryUse use,
                const PhysicalDevice &device) {
  // Types with other properties are slow, or need features that are off.
  if (flags & ~(kLocal | kVisible | kCoherent | kCached))
    return 0;
  bool local = flags & kLocal, visible = flags & kVisible;
  bool coherent = flags & kCoherent, cached = flags & kCached;
  // An integrated GPU's local heap may be a small part of the same memory.
  if (use == MemoryUse::Device)
    return local ? 2 + !visible : device.info.type == DeviceType::Integrated;
  if (!visible)
    return 0;
  if (use == MemoryUse::Parameters)
    return 1 + 2 * (local == device.mapsLocalMemory) + coherent;
  // Local memory that the host can see may be scarce, and is slow to read.
  return 1 + 4 * (use == MemoryUse::Readback && cached) + 2 * !local + coherent;
}

} // namespace

Result<BufferRef> Buffer::create(const ContextRef &context, uint64_t bytes,
                                 MemoryUse use, std::string_view what) {
  BufferRef buffer(new Buffer);
  buffer->context = context;
  uint32_t others = context->bufferCount++;
  buffer->bytes = roundUp(std::max<uint64_t>(bytes, 1), kTensorAlignment);
  std::string action = concat("allocate ", bytes, " bytes for ", what);
  GRAPHC_TRY(context->checkNotLost(action));
  const PhysicalDevice &physical = context->physical;
  if (buffer->bytes > physical.maxAllocationBytes)
    return fail(Code::OutOfMemory, "cannot ", action, ": ", physical.info.name,
                " allows at most ", physical.maxAllocationBytes,
                " bytes in one allocation");
  // One more than the limit is not an error in Vulkan, but undefined.
  if (uint32_t most = physical.properties.limits.maxMemoryAllocationCount;
      others >= most)
    return fail(Code::OutOfMemory, "cannot ", action, ": ", physical.info.name,
                " allows at most ", most, " allocations at once");
  if (use == MemoryUse::Device) {
    buffer->reserved = buffer->bytes;
    uint64_t before = context->reservedBytes.fetch_add(buffer->reserved);
    if (uint64_t limit = context->memoryLimit; before + buffer->bytes > limit)
      return fail(Code::OutOfMemory, "cannot ", action, ": ", before,
                  " bytes are taken, and the device's limit is set to ", limit);
  }
  context->count(&Counters::allocations);
  GRAPHC_TRY(check(buffer->initialize(use), action));
  return buffer;
}

Buffer::~Buffer() {
  context->reservedBytes -= reserved;
  --context->bufferCount;
}

VkResult Buffer::initialize(MemoryUse use) {
  const VolkDeviceTable &api = context->api;
  bool addressed = use == MemoryUse::Device || use == MemoryUse::Parameters;
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = bytes,
                          .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (addressed)
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                  VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  VkResult result =
      buffer.create(*context, api.vkCreateBuffer, api.vkDestroyBuffer, info);
  if (result == VK_SUCCESS)
    result = allocate(use, addressed);
  if (result == VK_SUCCESS)
    result = api.vkBindBufferMemory(context->device, handle(), memory.get(), 0);
  if (result == VK_SUCCESS && use != MemoryUse::Device)
    result = map();
  if (result == VK_SUCCESS && addressed)
    start = addressOf(*context, handle());
  return result;
}

/// Tries the memory types from the best down, since the best may be full.
VkResult Buffer::allocate(MemoryUse use, bool addressed) {
  const VolkDeviceTable &api = context->api;
  const VkPhysicalDeviceMemoryProperties &offer = context->physical.memory;
  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(context->device, handle(), &needs);

  std::vector<std::pair<int, uint32_t>> candidates;
  for (uint32_t index = 0; index < offer.memoryTypeCount; ++index) {
    const VkMemoryType &type = offer.memoryTypes[index];
    int score = suitability(type.propertyFlags, use, context->physical);
    if (score > 0 && (needs.memoryTypeBits >> index & 1) &&
        needs.size <= offer.memoryHeaps[type.heapIndex].size)
      candidates.emplace_back(-score, index);
  }
  std::ranges::sort(candidates);

  VkMemoryAllocateFlagsInfo flags{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (auto [score, index] : candidates) {
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                              addressed ? &flags : nullptr, needs.size, index};
    result =
        memory.create(*context, api.vkAllocateMemory, api.vkFreeMemory, info);
    coherent = offer.memoryTypes[index].propertyFlags & kCoherent;
    if (result == VK_SUCCESS)
      break;
  }
  return result;
}

VkResult Buffer::map() {
  void *pointer = nullptr;
  VkResult result = context->api.vkMapMemory(context->device, memory.get(), 0,
                                             VK_WHOLE_SIZE, 0, &pointer);
  mapped = static_cast<std::byte *>(pointer);
  if (!context->physical.usesCoherence) {
    coherent = false;
    hostCopy = std::make_unique<std::byte[]>(bytes);
  }
  return result;
}

VkMappedMemoryRange Buffer::range(uint64_t offset, uint64_t size) const {
  return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory.get(), offset,
          size};
}

Status Buffer::flush(uint64_t offset, uint64_t size) const {
  if (coherent || size == 0)
    return {};
  if (hostCopy)
    std::copy_n(&hostCopy[offset], size, mapped + offset);
  VkMappedMemoryRange written = range(offset, size);
  return check(
      context->api.vkFlushMappedMemoryRanges(context->device, 1, &written),
      "write to the device");
}

Status Buffer::invalidate(uint64_t offset, uint64_t size) const {
  if (coherent || size == 0)
    return {};
  VkMappedMemoryRange wanted = range(offset, size);
  GRAPHC_TRY(check(
      context->api.vkInvalidateMappedMemoryRanges(context->device, 1, &wanted),
      "read from the device"));
  // Several threads may invalidate and read one result.
  if (hostCopy &&
      !std::equal(mapped + offset, mapped + offset + size, &hostCopy[offset]))
    std::copy_n(mapped + offset, size, &hostCopy[offset]);
  return {};
}

VkDeviceAddress addressOf(const Context &context, VkBuffer buffer) {
  VkBufferDeviceAddressInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
  return context.api.vkGetBufferDeviceAddress(context.device, &info);
}

} // namespace graphc::runtime::vulkan

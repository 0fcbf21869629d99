// A Vulkan buffer with memory of its own.
#pragma once

#include "runtime/vulkan/Context.h"

namespace graphc::runtime::vulkan {

enum class MemoryUse : uint8_t {
  Device,     ///< Kernels read and write it.
  Parameters, ///< The host writes a little, and kernels read it.
  Upload,     ///< The host writes it, and a copy reads it.
  Readback,   ///< A copy writes it, and the host reads it.
};

using BufferRef = std::shared_ptr<Buffer>;

class Buffer {
public:
  /// The size is rounded up to `kTensorAlignment`, and is never zero. `what`
  /// names the contents in messages.
  static Result<BufferRef> create(const ContextRef &context, uint64_t bytes,
                                  MemoryUse use, std::string_view what);
  ~Buffer();

  const Context &owner() const { return *context; }
  VkBuffer handle() const { return buffer.get(); }
  uint64_t size() const { return bytes; }
  /// For buffers that kernels use.
  VkDeviceAddress address() const { return start; }
  /// For buffers that the host uses.
  std::byte *data() const { return hostCopy ? hostCopy.get() : mapped; }

  /// Must follow the host's writes. A range starts and ends at a multiple of
  /// `kTensorAlignment`, which every device's `nonCoherentAtomSize` divides.
  Status flush(uint64_t offset, uint64_t size) const;
  Status flush() const { return flush(0, bytes); }
  /// Must precede the host's reads.
  Status invalidate(uint64_t offset, uint64_t size) const;
  Status invalidate() const { return invalidate(0, bytes); }

private:
  Buffer() = default;
  VkResult initialize(MemoryUse use);
  VkResult allocate(MemoryUse use, bool addressed);
  VkResult map();
  VkMappedMemoryRange range(uint64_t offset, uint64_t size) const;

  ContextRef context;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  uint64_t bytes = 0;
  /// Its share of the context's `reservedBytes`.
  uint64_t reserved = 0;
  VkDeviceAddress start = 0;
  std::byte *mapped = nullptr;
  /// Stands for the host's caches, if coherence is hidden.
  std::unique_ptr<std::byte[]> hostCopy;
  bool coherent = true;
};

VkDeviceAddress addressOf(const Context &context, VkBuffer buffer);

} // namespace graphc::runtime::vulkan

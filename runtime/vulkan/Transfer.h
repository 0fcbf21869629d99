// Moves data of any size to and from a device through a small staging buffer.
#pragma once

#include "runtime/vulkan/Buffer.h"

namespace graphc::runtime::vulkan {

inline constexpr uint64_t kMaxStagingBytes = uint64_t{32} << 20;

/// Bytes, and where they go in a buffer.
struct Piece {
  uint64_t offset;
  Bytes bytes;
};

/// Writes `pieces`, which are in order and do not overlap, and zeros around
/// them. Returns when the device has the data.
Status upload(const ContextRef &context, std::span<const Piece> pieces,
              const Buffer &destination);

/// Reads the start of `source`.
Status download(const ContextRef &context, const Buffer &source,
                std::span<std::byte> destination);

} // namespace graphc::runtime::vulkan

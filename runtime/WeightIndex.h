// Lets modules that hold equal weights share them on a device.
#pragma once

#include "runtime/Device.h"

#include <map>

namespace graphc::runtime {

/// The weights that were loaded through this index and are still in use. It
/// serves one stream.
struct WeightIndex {
  /// The `wideChecksum` of the bytes.
  using Key = std::pair<uint64_t, uint64_t>;
  struct Place {
    std::weak_ptr<vulkan::Buffer> buffer;
    uint64_t offset = 0;
  };
  std::map<Key, Place> places;
};

} // namespace graphc::runtime

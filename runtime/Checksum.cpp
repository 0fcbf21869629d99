#include "runtime/Checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace graphc::runtime {

/// An empty span may have a null pointer, which xxHash adds offsets to.
static const void *startOf(Bytes bytes) {
  return bytes.empty() ? static_cast<const void *>("") : bytes.data();
}

uint64_t checksum(Bytes bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(startOf(bytes), bytes.size(), seed);
}

std::pair<uint64_t, uint64_t> wideChecksum(Bytes bytes) {
  XXH128_hash_t hash = XXH3_128bits(startOf(bytes), bytes.size());
  return {hash.low64, hash.high64};
}

} // namespace graphc::runtime

#include "runtime/Checksum.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t graphc::runtime::checksum(Bytes bytes, uint64_t seed) {
  // An empty span may have a null pointer, which xxHash adds offsets to.
  const void *data =
      bytes.empty() ? static_cast<const void *>("") : bytes.data();
  return XXH3_64bits_withSeed(data, bytes.size(), seed);
}

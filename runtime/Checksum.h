// A fast hash that tells damage and difference, but not forgery.
#pragma once

#include "runtime/ModuleContents.h"

namespace graphc::runtime {

/// XXH3. Files store its values, so it never changes.
uint64_t checksum(Bytes bytes, uint64_t seed = 0);

/// XXH3's 128 bits, enough to stand for the bytes.
std::pair<uint64_t, uint64_t> wideChecksum(Bytes bytes);

/// The bytes of one object.
template <typename T>
Bytes bytesOf(const T &object) {
  return std::as_bytes(std::span(&object, 1));
}

} // namespace graphc::runtime

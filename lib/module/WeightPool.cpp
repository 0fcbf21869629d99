#include "lib/module/WeightPool.h"

#include "runtime/Checksum.h"

#include <cstring>

namespace graphc {
namespace {

runtime::Bytes contentsOf(const HostTensor &tensor) {
  return {tensor.data<std::byte>(), tensor.byteCount()};
}

/// Hashes only the ends, so that a mapped weight is not read for nothing.
uint64_t fingerprint(runtime::Bytes bytes) {
  size_t sample = std::min<size_t>(bytes.size(), 1024);
  return runtime::checksum(bytes.first(sample),
                           runtime::checksum(bytes.last(sample), bytes.size()));
}

bool areEqual(runtime::Bytes a, runtime::Bytes b) {
  return a.size() == b.size() &&
         (a.empty() || a.data() == b.data() ||
          std::memcmp(a.data(), b.data(), a.size()) == 0);
}

} // namespace

size_t WeightPool::add(const HostTensor &tensor) {
  runtime::Bytes contents = contentsOf(tensor);
  uint64_t key = fingerprint(contents);
  for (auto [it, end] = byFingerprint.equal_range(key); it != end; ++it)
    if (areEqual(contentsOf(tensors[it->second]), contents))
      return it->second;
  byFingerprint.emplace(key, tensors.size());
  tensors.push_back(tensor);
  return tensors.size() - 1;
}

std::vector<runtime::Bytes> WeightPool::bytes() const {
  std::vector<runtime::Bytes> result;
  result.reserve(tensors.size());
  for (const HostTensor &tensor : tensors)
    result.push_back(contentsOf(tensor));
  return result;
}

} // namespace graphc

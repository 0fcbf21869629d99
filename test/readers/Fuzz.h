// What the fuzzers of the file readers share.
#pragma once

#include "lib/support/HostTensor.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdlib>
#include <map>

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

namespace graphc::fuzz {

using Reader = void (*)(llvm::StringRef bytes);

/// Ends the run with a finding unless `holds`.
inline void require(bool holds, const char *claim) {
  if (holds)
    return;
  llvm::errs() << "it is not true that " << claim << '\n';
  std::abort();
}

/// The reader that GRAPHC_FUZZ_READER names.
inline Reader chooseReader(const std::map<std::string, Reader> &readers) {
  const char *name = std::getenv("GRAPHC_FUZZ_READER");
  auto found = readers.find(name ? name : "");
  require(found != readers.end(), "GRAPHC_FUZZ_READER names a reader");
  return found->second;
}

/// Whether the file was read. If not, there must be a message.
template <typename T>
bool accepted(llvm::Expected<T> &result) {
  if (result)
    return true;
  require(!llvm::toString(result.takeError()).empty(), "a refusal says why");
  return false;
}

/// Reads each element, so that the sanitizers see where it lies.
inline void touch(const HostTensor &tensor) {
  for (int64_t i = 0, count = tensor.elementCount(); i < count; ++i) {
    int64_t value = tensor.getInteger(i);
    require(tensor.dtype() != DType::Bool || value <= 1, "a bool is 0 or 1");
  }
}

} // namespace graphc::fuzz

// The safetensors format: the length of a JSON header, that header, and the
// elements of every tensor without gaps.
#pragma once

#include "graphc/dtype.hpp"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <vector>

namespace graphc::io {

/// What a file holds. It borrows the elements, which may be unaligned.
struct SafetensorsView {
  struct Entry {
    DType dtype;
    std::vector<int64_t> shape;
    llvm::StringRef bytes;
  };
  std::map<std::string, Entry> tensors;
  std::map<std::string, std::string> metadata;
};

llvm::Expected<SafetensorsView> parseSafetensors(llvm::StringRef bytes);

/// Writes as `writeDurably` does.
llvm::Error writeSafetensors(llvm::StringRef path, const SafetensorsView &view);

} // namespace graphc::io

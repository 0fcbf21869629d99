// A file that is read by mapping it.
#pragma once

#include "runtime/ModuleContents.h"
#include "runtime/Status.h"

#include <memory>

namespace graphc::runtime {

struct MappedFile {
  Bytes bytes;
  /// Unmaps the bytes when its last copy goes.
  std::shared_ptr<const void> owner;
};

/// A failure's message is the reason alone, without the path.
Result<MappedFile> mapFile(const std::string &path);

} // namespace graphc::runtime

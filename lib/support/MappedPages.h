// Keeps a mapped file from filling the process's memory as it is read.
#pragma once

#include "llvm/Support/MemoryBuffer.h"

#include <memory>

namespace graphc {

/// Shares the contents of a file. If they are mapped, `releasePages` knows them
/// for as long as they are held.
std::shared_ptr<llvm::MemoryBuffer>
shareFile(std::unique_ptr<llvm::MemoryBuffer> file);

/// Gives back the memory behind bytes of such a mapping. They stay valid, and
/// come from the file when they are read again. Other bytes are left alone.
void releasePages(const void *bytes, size_t count);

} // namespace graphc

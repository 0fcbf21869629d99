// Whole files in and out. Errors name the file.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>

namespace graphc::io {

/// Maps or reads a file, which may be a pipe. An empty file is an error.
llvm::Expected<std::shared_ptr<llvm::MemoryBuffer>>
readFile(llvm::StringRef path);

/// Fails now if `writeFile` would find no folder, so that no work is wasted.
llvm::Error checkWritable(llvm::StringRef path);

/// Replaces the file in one step: after any failure, the old one is whole.
/// A symbolic link is followed, and a device or a pipe is written to directly.
llvm::Error writeFile(llvm::StringRef path, llvm::StringRef bytes);
/// The same for contents that are too large to gather first.
using Writer = llvm::function_ref<void(llvm::raw_ostream &)>;
llvm::Error writeFile(llvm::StringRef path, Writer write);

/// The same for `pieces` in a row, and they are on the disk before they replace
/// the old file, which makes it safe from a power cut too.
llvm::Error writeDurably(llvm::StringRef path,
                         llvm::ArrayRef<llvm::StringRef> pieces);

} // namespace graphc::io

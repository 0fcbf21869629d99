// The file of `-o`, or standard output.
#pragma once

#include "tools/graphc/Commands.h"

namespace graphc::cli {

bool toStandardOutput(const Options &options);

/// In lower case and with its dot, or empty.
std::string outputExtension(const Options &options);

/// Whether the output is named like a well-known format that is none of `own`.
/// Other names, such as those of `mktemp`, say nothing.
bool namesAnotherFormat(const Options &options,
                        llvm::ArrayRef<const char *> own);

llvm::Error writeOutput(llvm::StringRef bytes, const Options &options);

} // namespace graphc::cli

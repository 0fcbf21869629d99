// The version of IR text. It is a comment on the first line, since a newer text
// may not parse. A text without one is of version 1.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace graphc::compiler {

constexpr unsigned kIrVersion = 1;
constexpr llvm::StringLiteral kIrVersionPrefix = "// graphc IR version ";

} // namespace graphc::compiler

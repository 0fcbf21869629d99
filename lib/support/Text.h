// Text from a user's file.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace graphc {

/// UTF-8 without a byte-order mark. UTF-16, as PowerShell writes it, is known
/// by its mark.
std::string decodeText(llvm::StringRef bytes);

/// Refuses brackets so deep that a parser of JSON or IR would run out of stack.
llvm::Error checkNesting(llvm::StringRef text);

/// A name that JSON, Python and C strings can all hold. One that is not UTF-8,
/// or has a zero in it, gets `\xNN` for each such byte, so it stays distinct.
std::string toValidText(llvm::StringRef name);

} // namespace graphc

// Reads JSON from a user's file.
#pragma once

#include "lib/support/Error.h"
#include "lib/support/Text.h"
#include "runtime/ForeignFile.h"

#include "llvm/Support/JSON.h"

namespace graphc {

inline llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef bytes) {
  std::string text = decodeText(bytes);
  if (!llvm::StringRef(text).ltrim().starts_with("{"))
    if (auto mistake = nameForeignFile(text, "JSON"))
      return makeError("{}", *mistake);
  if (llvm::Error error = checkNesting(text))
    return error;
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(text);
  if (!value)
    return makeError("this is not JSON: {}", llvm::toString(value.takeError()));
  return value;
}

} // namespace graphc

// Reads JSON from a user's file.
#pragma once

#include "lib/support/Error.h"

#include "llvm/Support/JSON.h"

namespace graphc {

/// Refuses nesting so deep that LLVM's parser would run out of stack.
inline llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '\\')
      ++i;
    else if (c == '"')
      quoted = !quoted;
    else if (!quoted)
      depth += (c == '[' || c == '{') - (c == ']' || c == '}');
    if (depth > kDeepest)
      return makeError("this JSON is nested too deeply");
  }
  llvm::Expected<llvm::json::Value> value = llvm::json::parse(text);
  if (!value)
    return makeError("this is not JSON: {}", llvm::toString(value.takeError()));
  return value;
}

} // namespace graphc

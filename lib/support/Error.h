// Errors that are meant for the user.
#pragma once

#include "llvm/Support/Error.h"

#include <fmt/format.h>

namespace graphc {

template <typename... Args>
llvm::Error makeError(fmt::format_string<Args...> format, Args &&...args) {
  return llvm::make_error<llvm::StringError>(
      fmt::format(format, std::forward<Args>(args)...),
      llvm::inconvertibleErrorCode());
}

} // namespace graphc

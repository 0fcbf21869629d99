// Turns the failures of the layers below into the API's exceptions.
#pragma once

#include "graphc/base.hpp"
#include "runtime/Status.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <fmt/format.h>

namespace graphc::trace {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

inline void check(const runtime::Status &status) {
  if (status.code() == runtime::Code::OutOfMemory)
    throw OutOfMemory(status.message());
  if (!status.ok())
    throw Error(status.message());
}

inline void check(llvm::Error error) {
  if (error)
    throw Error(llvm::toString(std::move(error)));
}

template <typename T>
T unwrap(runtime::Result<T> result) {
  check(result.status());
  return std::move(*result);
}

template <typename T>
T unwrap(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

/// For messages: `[2, 3]`.
inline std::string quote(llvm::ArrayRef<int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

} // namespace graphc::trace

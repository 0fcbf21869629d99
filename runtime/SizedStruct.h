// The C APIs' structs that start with their own size, so that they can grow.
#pragma once

#include "runtime/Status.h"

#include <algorithm>
#include <cstring>

namespace graphc::runtime {

/// Reads a struct that was compiled against any version's header. Fields that
/// it lacks are zero, and so must be those that this version lacks.
/// `firstSize` is where the fields of the first version end.
template <typename Struct>
Result<Struct> readSized(const Struct *given, size_t firstSize,
                         const char *name) {
  // Far more than any will grow to, so that a size that was not set is caught.
  constexpr size_t kMostBytes = 4096;
  const auto *bytes = reinterpret_cast<const char *>(given);
  size_t size = 0;
  std::memcpy(&size, bytes, sizeof size);
  if (size < firstSize || size > kMostBytes)
    return fail(Code::InvalidArgument, name, "->size must be sizeof *", name);
  size_t known = std::min(size, sizeof(Struct));
  if (std::any_of(bytes + known, bytes + size, [](char c) { return c != 0; }))
    return fail(Code::Unsupported, name,
                " sets a field that is newer than this library: it has ", size,
                " bytes, not ", known, "; update graphc");
  Struct own{};
  std::memcpy(&own, bytes, known);
  return own;
}

} // namespace graphc::runtime

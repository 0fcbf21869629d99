// The one way in which graphc writes a file.
#pragma once

#include <functional>
#include <string>
#include <system_error>

namespace graphc::runtime {

struct ReplaceOptions {
  /// Whether only its owner may read a new file. An old one keeps its mode.
  bool isPrivate = false;
  /// Whether the contents reach the disk before they replace the old ones.
  bool isDurable = false;
};

/// Has `write` fill a descriptor, and puts the result at `path` in one step.
/// Whatever fails, and whenever the process is killed, the old file is whole.
std::error_code replaceFile(const std::string &path,
                            const std::function<std::error_code(int)> &write,
                            ReplaceOptions options = {});

/// `errno` as a value.
std::error_code lastSystemError();

} // namespace graphc::runtime

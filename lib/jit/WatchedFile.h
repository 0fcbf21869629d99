// Tells whether a file that is read long after it was named is still the same.
#pragma once

#include <array>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace graphc::trace {

class WatchedFile {
public:
  /// Follows whichever file has this path, for one that is opened again.
  explicit WatchedFile(std::string path);

  /// From now on follows the file itself, for one that is mapped: it may then
  /// be renamed, replaced or removed.
  void hold();

  bool hasChanged() const { return identify() != identity; }
  const std::string &path() const { return name; }

private:
  /// The device, inode, size and time of a regular file, or else zeros.
  using Identity = std::array<int64_t, 5>;
  Identity identify() const;

  std::string name;
  std::shared_ptr<FILE> held;
  Identity identity;
};

} // namespace graphc::trace

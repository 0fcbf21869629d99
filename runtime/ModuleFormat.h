// The `.gcm` file: a header, a FlatBuffer that describes the program, and the
// weights. All numbers are little-endian.
#pragma once

#include "runtime/ModuleContents.h"
#include "runtime/Status.h"

#include <functional>

namespace graphc::runtime {

struct FileHeader {
  /// As in PNG, transfers that strip a bit or convert line ends spoil it.
  static constexpr std::array<char, 8> kMagic = {'\x89', 'G',  'C',    'M',
                                                 '\r',   '\n', '\x1a', '\n'};
  static constexpr uint64_t kVersion = 1;

  std::array<char, 8> magic = kMagic;
  uint64_t version = kVersion;
  uint64_t fileBytes = 0;
  /// The size and checksum of the FlatBuffer, which follows the header.
  uint64_t descriptionBytes = 0;
  uint64_t descriptionChecksum = 0;

  uint64_t weightsOffset() const {
    return roundUp(sizeof(FileHeader) + descriptionBytes, kTensorAlignment);
  }
};

void encodeModule(const ModuleContents &contents,
                  const std::function<void(Bytes)> &sink);

/// Checks the file's structure. The result's weights point into `file`.
Result<ModuleContents> decodeModule(Bytes file);

/// Checks every index, range and expression that the runtime relies on.
Status verifyModule(const ModuleContents &contents);

} // namespace graphc::runtime

// Walks over the parts of a PNG file.
#pragma once

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/Endian.h"

#include <optional>

namespace graphc::io {

inline constexpr llvm::StringLiteral kPngSignature = "\x89PNG\r\n\x1a\n";

/// A chunk of a PNG is its length, its type, its contents and a checksum.
struct PngChunk {
  /// Takes the next one from `bytes`, if it is all there.
  static std::optional<PngChunk> take(llvm::StringRef &bytes) {
    using llvm::support::endian::read32be;
    if (bytes.size() < 12 || read32be(bytes.data()) > bytes.size() - 12)
      return std::nullopt;
    llvm::StringRef summed = bytes.substr(4, 4 + read32be(bytes.data()));
    bytes = bytes.substr(summed.size() + 8);
    return PngChunk{summed.take_front(4), summed.drop_front(4),
                    llvm::crc32(llvm::arrayRefFromStringRef(summed)) ==
                        read32be(summed.end())};
  }

  llvm::StringRef type, contents;
  bool isIntact;
};

} // namespace graphc::io

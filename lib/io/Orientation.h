// Which way up a photograph is, by its EXIF data.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace graphc::io {

/// What turns the stored pixels upright: the flips, and then the transposition.
struct Orientation {
  bool flipsX, flipsY, transposes;
};

/// `file` is a PNG or a JPEG. Without intact EXIF data, it counts as upright.
Orientation orientationOf(llvm::StringRef file);

} // namespace graphc::io

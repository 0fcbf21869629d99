// PNG and JPEG images as tensors.
#pragma once

#include "lib/support/HostTensor.h"

#include "llvm/Support/Error.h"

#include <optional>
#include <vector>

namespace graphc::io {

struct ImageOptions {
  /// 1 for grey or 3 for RGB. By default, whichever the file has.
  std::optional<int64_t> channels;
  /// By default, the image's own.
  std::optional<int64_t> height, width;
  /// Each is empty, one value, or one for each channel.
  std::vector<double> mean, deviation;
};

bool isImage(llvm::StringRef bytes);

/// An f32 tensor [1, channels, height, width] of (value - mean) / deviation,
/// with values in 0..1. Alpha is dropped, and the image is turned upright as
/// its EXIF data says. Resizing is bilinear and antialiased, as in Pillow and
/// torchvision, with which most networks were trained.
llvm::Expected<HostTensor> parseImage(llvm::StringRef bytes,
                                      const ImageOptions &options);

} // namespace graphc::io

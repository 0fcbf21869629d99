#include "lib/io/Image.h"

#include "lib/io/Orientation.h"
#include "lib/io/PngChunk.h"
#include "lib/support/Error.h"
#include "lib/support/Limits.h"

#include <stb/stb_image.h>

#include <algorithm>
#include <climits>
#include <cmath>

namespace graphc::io {
namespace {

bool isJpeg(llvm::StringRef bytes) { return bytes.starts_with("\xff\xd8\xff"); }

/// For pixels that take twice the memory, or more: of 16 bits, and as floats.
constexpr int64_t kWidePixels = limits::kPixels / 2;

struct Size {
  int64_t height, width;
};

llvm::Error checkPixels(const char *subject, Size size, int64_t limit) {
  if (double(std::max<int64_t>(size.height, 1)) *
          double(std::max<int64_t>(size.width, 1)) <=
      double(limit))
    return llvm::Error::success();
  return makeError("{} is {} by {}, more than the {} pixels that are supported",
                   subject, size.width, size.height, limit);
}

llvm::Error cannotDecode(llvm::StringRef reason) {
  return makeError(
      "cannot decode the image, which may be cut short or damaged ({})",
      reason.empty() ? "no more data" : reason.str());
}

/// stb believes the length of a chunk, and ignores its checksum.
llvm::Error checkChunks(llvm::StringRef bytes) {
  for (bytes.consume_front(kPngSignature);
       std::optional<PngChunk> chunk = PngChunk::take(bytes);) {
    if (chunk->type == "IEND")
      return llvm::Error::success();
    // The pixels need the chunks whose type starts with a capital.
    if (!chunk->isIntact && llvm::isUpper(chunk->type.front()))
      return cannotDecode("a checksum is wrong");
  }
  return cannotDecode("it ends inside a chunk");
}

struct Header {
  Size size;
  bool isGrey, hasSixteenBits;
};

/// Checks what the header claims, before memory is taken for it.
llvm::Expected<Header> readHeader(llvm::StringRef bytes) {
  if (bytes.size() > INT_MAX)
    return makeError("the image is larger than 2 GiB");
  int length = static_cast<int>(bytes.size()), width = 0, height = 0,
      samples = 0;
  if (!stbi_info_from_memory(bytes.bytes_begin(), length, &width, &height,
                             &samples))
    return cannotDecode("its header is not that of a PNG, or of a JPEG with 8 "
                        "bits and Huffman codes");
  Header header{{height, width},
                samples < 3,
                stbi_is_16_bit_from_memory(bytes.bytes_begin(), length) != 0};
  if (llvm::Error error =
          header.hasSixteenBits
              ? checkPixels("the 16-bit image", header.size, kWidePixels)
              : checkPixels("the image", header.size, limits::kPixels))
    return error;
  // A JPEG takes a bit for a block of 64, and a PNG a deflated bit for each.
  uint64_t pixelsPerByte = 8 * (isJpeg(bytes) ? 64 : limits::kArchiveGrowth);
  if (uint64_t(height) * uint64_t(width) > bytes.size() * pixelsPerByte)
    return cannotDecode("it has too few bytes for its size");
  if (!isJpeg(bytes))
    if (llvm::Error error = checkChunks(bytes))
      return error;
  return header;
}

/// The samples as they are stored, which take far less memory than floats.
class Pixels {
public:
  Pixels(llvm::StringRef bytes, bool hasSixteenBits)
      : hasSixteenBits(hasSixteenBits) {
    auto load = [&](auto *decode) -> void * {
      return decode(bytes.bytes_begin(), static_cast<int>(bytes.size()), &width,
                    &height, &stride, 0);
    };
    samples.reset(hasSixteenBits ? load(stbi_load_16_from_memory)
                                 : load(stbi_load_from_memory));
  }

  bool isDecoded() const { return samples != nullptr; }

  /// Gives a row in 0..1: one of three colours, or without one the luma of
  /// ITU-R BT.601.
  void readRow(int64_t y, std::optional<int64_t> colour,
               llvm::MutableArrayRef<float> row) const {
    auto read = [&](const auto *pixel, float white) {
      pixel += y * width * stride;
      for (float &value : row) {
        if (stride < 3 || colour)
          value = pixel[stride < 3 ? 0 : *colour] / white;
        else
          value = (0.299f * pixel[0] + 0.587f * pixel[1] + 0.114f * pixel[2]) /
                  white;
        pixel += stride;
      }
    };
    if (hasSixteenBits)
      read(static_cast<const uint16_t *>(samples.get()), 65535);
    else
      read(static_cast<const uint8_t *>(samples.get()), 255);
  }

private:
  std::unique_ptr<void, decltype(&stbi_image_free)> samples{nullptr,
                                                            stbi_image_free};
  int width = 0, height = 0, stride = 0;
  bool hasSixteenBits;
};

/// Resamples a line with a triangle filter, which widens as the line shrinks.
class Filter {
public:
  Filter(int64_t from, int64_t to)
      : from(from), scale(double(from) / double(to)),
        radius(std::max(scale, 1.0)) {}

  /// The value at `position`, of a line whose values lie `step` apart.
  float at(int64_t position, const float *line, int64_t step) const {
    double centre = (double(position) + 0.5) * scale - 0.5;
    auto first = std::max<int64_t>(std::ceil(centre - radius), 0);
    auto last = std::min<int64_t>(std::floor(centre + radius), from - 1);
    double sum = 0, total = 0;
    for (int64_t i = first; i <= last; ++i) {
      double weight = radius - std::abs(double(i) - centre);
      sum += weight * line[i * step];
      total += weight;
    }
    return static_cast<float>(sum / total);
  }

private:
  int64_t from;
  double scale, radius;
};

/// One channel, with each row resampled to `width` values.
std::vector<float> resampleRows(const Pixels &pixels, Size stored,
                                std::optional<int64_t> colour, int64_t width) {
  std::vector<float> row(stored.width), rows(stored.height * width);
  Filter filter(stored.width, width);
  for (int64_t y = 0; y < stored.height; ++y) {
    pixels.readRow(y, colour, row);
    for (int64_t x = 0; x < width; ++x)
      rows[y * width + x] = filter.at(x, row.data(), 1);
  }
  return rows;
}

/// Where a pixel of an image of that `size` lies once the image is upright.
int64_t uprightOffset(int64_t y, int64_t x, Size size, Orientation turn) {
  y = turn.flipsY ? size.height - 1 - y : y;
  x = turn.flipsX ? size.width - 1 - x : x;
  return turn.transposes ? x * size.height + y : y * size.width + x;
}

double forChannel(llvm::ArrayRef<double> values, size_t channel,
                  double absent) {
  return values.empty() ? absent : values[channel % values.size()];
}

} // namespace

bool isImage(llvm::StringRef bytes) {
  return isJpeg(bytes) || bytes.starts_with(kPngSignature);
}

llvm::Expected<HostTensor> parseImage(llvm::StringRef bytes,
                                      const ImageOptions &options) {
  llvm::Expected<Header> header = readHeader(bytes);
  if (!header)
    return header.takeError();
  int64_t channels = options.channels.value_or(header->isGrey ? 1 : 3);
  if (channels != 1 && channels != 3)
    return makeError("an image has 1 or 3 channels, not {}", channels);
  for (size_t count : {options.mean.size(), options.deviation.size()})
    if (count > 1 && count != static_cast<size_t>(channels))
      return makeError("the image has {} channel(s), and cannot be normalised "
                       "with {} values",
                       channels, count);

  // The image is resized as it is stored, and turned as it is written.
  Orientation turn = orientationOf(bytes);
  auto turned = [&](Size size) {
    return turn.transposes ? Size{size.width, size.height} : size;
  };
  Size stored = header->size;
  Size result{options.height.value_or(turned(stored).height),
              options.width.value_or(turned(stored).width)};
  Size resized = turned(result);
  if (llvm::Error error =
          checkPixels("the image as a tensor", result, kWidePixels))
    return error;
  if (llvm::Error error =
          checkPixels("the image with its rows resized",
                      {stored.height, resized.width}, kWidePixels))
    return error;
  Pixels pixels(bytes, header->hasSixteenBits);
  if (!pixels.isDecoded())
    return cannotDecode(stbi_failure_reason());

  HostTensor tensor(DType::F32, {1, channels, result.height, result.width});
  Filter filter(stored.height, resized.height);
  for (int64_t channel = 0; channel < channels; ++channel) {
    std::vector<float> rows = resampleRows(
        pixels, stored, channels == 3 ? std::optional(channel) : std::nullopt,
        resized.width);
    double mean = forChannel(options.mean, channel, 0);
    double deviation = forChannel(options.deviation, channel, 1);
    float *plane =
        tensor.mutableData<float>() + channel * result.height * result.width;
    for (int64_t y = 0; y < resized.height; ++y)
      for (int64_t x = 0; x < resized.width; ++x)
        plane[uprightOffset(y, x, resized, turn)] = static_cast<float>(
            (filter.at(y, &rows[x], resized.width) - mean) / deviation);
  }
  return tensor;
}

} // namespace graphc::io

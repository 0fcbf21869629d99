#include "lib/io/Image.h"

#include "lib/support/Error.h"
#include "lib/support/Limits.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/Endian.h"

#include <libexif/exif-data.h>
#include <stb/stb_image.h>

#include <algorithm>
#include <climits>
#include <cmath>

namespace graphc::io {
namespace {

bool isJpeg(llvm::StringRef bytes) { return bytes.starts_with("\xff\xd8\xff"); }

/// One channel of an image.
struct Plane {
  Plane(int64_t height, int64_t width)
      : height(height), width(width), values(height * width) {}
  float &at(int64_t y, int64_t x) { return values[y * width + x]; }
  float at(int64_t y, int64_t x) const { return values[y * width + x]; }

  int64_t height, width;
  std::vector<float> values;
};

constexpr llvm::StringRef kExifHeader("Exif\0\0", 6);

/// libexif's own search gives up at a comment or a table before the segment.
std::string exifOfJpeg(llvm::StringRef bytes) {
  // A segment is 0xFF, its type, and a length that counts itself.
  constexpr uint8_t kApp1 = 0xe1, kStartOfScan = 0xda;
  for (bytes = bytes.substr(2); bytes.size() >= 4 && bytes[0] == '\xff';) {
    uint8_t type = bytes[1];
    size_t end = 2 + llvm::support::endian::read16be(bytes.data() + 2);
    if (type == kStartOfScan)
      break;
    if (type == kApp1 && bytes.slice(4, end).starts_with(kExifHeader))
      return bytes.slice(4, end).str();
    bytes = bytes.substr(type == 0xff ? 1 : end);
  }
  return {};
}

/// A chunk of a PNG is its length, its type, its contents and a checksum.
struct Chunk {
  /// Takes the next one from `bytes`, if it is all there.
  static std::optional<Chunk> take(llvm::StringRef &bytes) {
    using llvm::support::endian::read32be;
    if (bytes.size() < 12 || read32be(bytes.data()) > bytes.size() - 12)
      return std::nullopt;
    llvm::StringRef summed = bytes.substr(4, 4 + read32be(bytes.data()));
    bytes = bytes.substr(summed.size() + 8);
    return Chunk{summed.take_front(4), summed.drop_front(4),
                 llvm::crc32(llvm::arrayRefFromStringRef(summed)) ==
                     read32be(summed.end())};
  }

  llvm::StringRef type, contents;
  bool isIntact;
};

std::string exifOfPng(llvm::StringRef bytes) {
  for (bytes = bytes.substr(8);
       std::optional<Chunk> chunk = Chunk::take(bytes);)
    if (chunk->type == "eXIf")
      return (kExifHeader + chunk->contents).str();
  return {};
}

/// EXIF's orientation, from 1 to 8, of which 1 is upright.
int orientationOf(llvm::StringRef file) {
  std::string exif = isJpeg(file) ? exifOfJpeg(file) : exifOfPng(file);
  llvm::StringRef bytes = exif;
  std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(bytes.bytes_begin(), bytes.size()),
      exif_data_unref);
  if (!data)
    return 1;
  ExifEntry *entry =
      exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return 1;
  int value = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

Plane turnUpright(const Plane &stored, int orientation) {
  bool transposed = orientation >= 5;
  bool flipX = llvm::is_contained({2, 3, 7, 8}, orientation);
  bool flipY = llvm::is_contained({3, 4, 6, 7}, orientation);
  Plane result = transposed ? Plane(stored.width, stored.height)
                            : Plane(stored.height, stored.width);
  for (int64_t y = 0; y < stored.height; ++y)
    for (int64_t x = 0; x < stored.width; ++x)
      (transposed ? result.at(x, y) : result.at(y, x)) = stored.at(
          flipY ? stored.height - 1 - y : y, flipX ? stored.width - 1 - x : x);
  return result;
}

llvm::Error checkPixels(const char *subject, int64_t height, int64_t width) {
  if (double(std::max<int64_t>(height, 1)) *
          double(std::max<int64_t>(width, 1)) <=
      limits::kPixels)
    return llvm::Error::success();
  return makeError("{} is {} by {}, more than the {} pixels that are supported",
                   subject, width, height, limits::kPixels);
}

llvm::Error cannotDecode(llvm::StringRef reason) {
  return makeError(
      "cannot decode the image, which may be cut short or damaged ({})",
      reason.empty() ? "no more data" : reason.str());
}

/// stb believes the length of a chunk, and ignores its checksum.
llvm::Error checkChunks(llvm::StringRef bytes) {
  for (bytes = bytes.substr(8);
       std::optional<Chunk> chunk = Chunk::take(bytes);) {
    if (chunk->type == "IEND")
      return llvm::Error::success();
    // The pixels need the chunks whose type starts with a capital.
    if (!chunk->isIntact && llvm::isUpper(chunk->type.front()))
      return cannotDecode("a checksum is wrong");
  }
  return cannotDecode("it ends inside a chunk");
}

/// Checks what the header claims, before memory is taken for it.
llvm::Error checkHeader(llvm::StringRef bytes) {
  if (bytes.size() > INT_MAX)
    return makeError("the image is larger than 2 GiB");
  int width = 0, height = 0;
  if (!stbi_info_from_memory(bytes.bytes_begin(),
                             static_cast<int>(bytes.size()), &width, &height,
                             nullptr))
    return cannotDecode("its header is not that of a PNG, or of a JPEG with 8 "
                        "bits and Huffman codes");
  if (llvm::Error error = checkPixels("the image", height, width))
    return error;
  // A JPEG takes a bit for a block of 64, and a PNG a deflated bit for each.
  uint64_t pixelsPerByte = 8 * (isJpeg(bytes) ? 64 : limits::kArchiveGrowth);
  if (uint64_t(height) * uint64_t(width) > bytes.size() * pixelsPerByte)
    return cannotDecode("it has too few bytes for its size");
  return isJpeg(bytes) ? llvm::Error::success() : checkChunks(bytes);
}

/// The planes as stored: one of grey or three of colour.
llvm::Expected<std::vector<Plane>> decode(llvm::StringRef bytes) {
  if (llvm::Error error = checkHeader(bytes))
    return error;
  int width = 0, height = 0, stride = 0;
  std::unique_ptr<stbi_us, decltype(&stbi_image_free)> pixels(
      stbi_load_16_from_memory(bytes.bytes_begin(),
                               static_cast<int>(bytes.size()), &width, &height,
                               &stride, 0),
      stbi_image_free);
  if (!pixels)
    return cannotDecode(stbi_failure_reason());
  std::vector<Plane> planes(stride < 3 ? 1 : 3, Plane(height, width));
  for (size_t channel = 0; channel < planes.size(); ++channel)
    for (size_t i = 0; i < planes[channel].values.size(); ++i)
      planes[channel].values[i] =
          static_cast<float>(pixels.get()[i * stride + channel]) / 65535;
  return planes;
}

/// The luma of ITU-R BT.601.
Plane toGrey(llvm::ArrayRef<Plane> rgb) {
  Plane grey(rgb[0].height, rgb[0].width);
  for (size_t i = 0; i < grey.values.size(); ++i)
    grey.values[i] = 0.299f * rgb[0].values[i] + 0.587f * rgb[1].values[i] +
                     0.114f * rgb[2].values[i];
  return grey;
}

/// Resamples each row to `size` values and makes it a column, so two calls
/// resize a plane. The triangle filter widens as the image shrinks.
Plane resampleRowsToColumns(const Plane &plane, int64_t size) {
  Plane result(size, plane.height);
  double scale = double(plane.width) / double(size);
  double radius = std::max(scale, 1.0);
  for (int64_t position = 0; position < size; ++position) {
    double centre = (double(position) + 0.5) * scale - 0.5;
    auto first = std::max<int64_t>(std::ceil(centre - radius), 0);
    auto last = std::min<int64_t>(std::floor(centre + radius), plane.width - 1);
    std::vector<double> weights;
    double total = 0;
    for (int64_t x = first; x <= last; ++x)
      total += weights.emplace_back(1 - std::abs(double(x) - centre) / radius);
    for (int64_t y = 0; y < plane.height; ++y) {
      double sum = 0;
      for (int64_t x = first; x <= last; ++x)
        sum += weights[x - first] * plane.at(y, x);
      result.at(position, y) = static_cast<float>(sum / total);
    }
  }
  return result;
}

double forChannel(llvm::ArrayRef<double> values, size_t channel,
                  double absent) {
  return values.empty() ? absent : values[channel % values.size()];
}

} // namespace

bool isImage(llvm::StringRef bytes) {
  return isJpeg(bytes) || bytes.starts_with("\x89PNG\r\n\x1a\n");
}

llvm::Expected<HostTensor> parseImage(llvm::StringRef bytes,
                                      const ImageOptions &options) {
  llvm::Expected<std::vector<Plane>> planes = decode(bytes);
  if (!planes)
    return planes.takeError();
  int64_t channels = options.channels.value_or(std::ssize(*planes));
  if (channels != 1 && channels != 3)
    return makeError("an image has 1 or 3 channels, not {}", channels);
  for (size_t count : {options.mean.size(), options.deviation.size()})
    if (count > 1 && count != static_cast<size_t>(channels))
      return makeError("the image has {} channel(s), and cannot be normalised "
                       "with {} values",
                       channels, count);
  if (channels == 1 && planes->size() == 3)
    *planes = {toGrey(*planes)};

  int orientation = orientationOf(bytes);
  for (Plane &plane : *planes) {
    plane = turnUpright(plane, orientation);
    int64_t height = options.height.value_or(plane.height);
    int64_t width = options.width.value_or(plane.width);
    if (llvm::Error error = checkPixels("the resized image",
                                        std::max(height, plane.height), width))
      return error;
    plane = resampleRowsToColumns(plane, width);
    plane = resampleRowsToColumns(plane, height);
  }

  HostTensor tensor(
      DType::F32, {1, channels, planes->front().height, planes->front().width});
  auto *element = tensor.mutableData<float>();
  for (int64_t channel = 0; channel < channels; ++channel) {
    double mean = forChannel(options.mean, channel, 0);
    double deviation = forChannel(options.deviation, channel, 1);
    for (float value : (*planes)[channel % planes->size()].values)
      *element++ = static_cast<float>((value - mean) / deviation);
  }
  return tensor;
}

} // namespace graphc::io

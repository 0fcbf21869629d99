#include "lib/io/Orientation.h"

#include "lib/io/PngChunk.h"

#include "llvm/ADT/STLExtras.h"

#include <libexif/exif-data.h>
#include <zlib.h>

#include <memory>

namespace graphc::io {
namespace {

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

/// The start of a deflated text. libexif reads 64 KiB, which are twice as many
/// hexadecimal digits.
std::string inflateStart(llvm::StringRef deflated) {
  constexpr size_t kMostBytes = 1 << 18;
  llvm::SmallVector<char, 0> text;
  text.resize_for_overwrite(kMostBytes);
  uLongf size = kMostBytes;
  int status = uncompress(reinterpret_cast<Bytef *>(text.data()), &size,
                          deflated.bytes_begin(), deflated.size());
  return {text.data(), status == Z_OK || status == Z_BUF_ERROR ? size : 0};
}

/// `rest` follows the keyword of a chunk of that `type`.
std::string textOf(llvm::StringRef type, llvm::StringRef rest) {
  if (type == "tEXt")
    return rest.str();
  if (type == "zTXt")
    return inflateStart(rest.substr(1));
  if (type != "iTXt")
    return {};
  // Whether and how it is compressed, a language, and the keyword in that.
  llvm::StringRef text = rest.substr(2).split('\0').second.split('\0').second;
  return rest.starts_with("\1") ? inflateStart(text) : text.str();
}

/// ImageMagick's form, which GIMP and darktable write too: a name, a length,
/// and lines of hexadecimal digits.
std::string decodeRawProfile(llvm::StringRef text) {
  text = text.substr(1).split('\n').second.split('\n').second;
  std::string digits;
  llvm::copy_if(text, std::back_inserter(digits), llvm::isHexDigit);
  digits.resize(digits.size() / 2 * 2);
  return llvm::fromHex(digits);
}

/// Writers differ on whether the header comes first. Nothing for other data.
std::string withExifHeader(llvm::StringRef data) {
  data.consume_front(kExifHeader);
  bool isTiff = data.starts_with("II") || data.starts_with("MM");
  return isTiff ? (kExifHeader + data).str() : "";
}

/// The chunk that is meant for it goes before a text.
std::string exifOfPng(llvm::StringRef bytes) {
  std::string fromText;
  for (bytes.consume_front(kPngSignature);
       std::optional<PngChunk> chunk = PngChunk::take(bytes);) {
    if (chunk->type == "eXIf")
      return withExifHeader(chunk->contents);
    auto [keyword, rest] = chunk->contents.split('\0');
    if (fromText.empty() &&
        (keyword.equals_insensitive("Raw profile type exif") ||
         keyword.equals_insensitive("Raw profile type APP1")))
      fromText = withExifHeader(decodeRawProfile(textOf(chunk->type, rest)));
  }
  return fromText;
}

/// EXIF's orientation, from 1 to 8, of which 1 is upright.
int orientationCode(llvm::StringRef bytes) {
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

} // namespace

Orientation orientationOf(llvm::StringRef file) {
  int code = orientationCode(
      file.starts_with(kPngSignature) ? exifOfPng(file) : exifOfJpeg(file));
  return {.flipsX = llvm::is_contained({2, 3, 7, 8}, code),
          .flipsY = llvm::is_contained({3, 4, 6, 7}, code),
          .transposes = code >= 5};
}

} // namespace graphc::io

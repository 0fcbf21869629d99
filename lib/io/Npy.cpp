#include "lib/io/Npy.h"

#include "lib/support/Convert.h"
#include "lib/support/Error.h"
#include "lib/support/Limits.h"
#include "runtime/ForeignFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace graphc::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr llvm::StringLiteral kMagic = "\x93NUMPY";

constexpr std::pair<DType, llvm::StringLiteral> kTypeCodes[] = {
    {DType::Bool, "b1"}, {DType::I8, "i1"},  {DType::I16, "i2"},
    {DType::I32, "i4"},  {DType::I64, "i8"}, {DType::U8, "u1"},
    {DType::U16, "u2"},  {DType::U32, "u4"}, {DType::U64, "u8"},
    {DType::F16, "f2"},  {DType::F32, "f4"}, {DType::F64, "f8"}};

struct Header {
  DType dtype = DType::F32;
  bool bigEndian = false;
  bool fortranOrder = false;
  llvm::SmallVector<int64_t> shape;
};

llvm::Error damaged(const char *key) {
  return makeError("the .npy header has no valid '{}'", key);
}

/// The text that follows `'key':` in the header, a Python dictionary.
llvm::StringRef valueOf(llvm::StringRef dictionary, const char *key) {
  for (char quote : {'\'', '"'}) {
    llvm::StringRef rest =
        dictionary.split(fmt::format("{0}{1}{0}", quote, key)).second.ltrim();
    if (rest.consume_front(":"))
      return rest.ltrim();
  }
  return {};
}

llvm::Error parseType(llvm::StringRef text, Header &header) {
  if (text.starts_with("["))
    return makeError("the array is structured, and a tensor has one type");
  if (!text.starts_with("'") && !text.starts_with("\""))
    return damaged("descr");
  llvm::StringRef spelling = text.drop_front().split(text.front()).first;
  if (spelling == "|O")
    return makeError(
        "the array holds pickled Python objects, not numbers\n"
        "note: save a dict of arrays with numpy.savez(path, **arrays)");
  header.bigEndian = spelling.starts_with(">");
  for (auto [dtype, code] : kTypeCodes) {
    if (code == spelling.ltrim("<>|=")) {
      header.dtype = dtype;
      return llvm::Error::success();
    }
  }
  return makeError("the array's type, '{}', is not bool, an integer or a float "
                   "of 16, 32 or 64 bits",
                   spelling.take_front(16).str());
}

llvm::Error parseShape(llvm::StringRef text, Header &header) {
  if (!text.consume_front("("))
    return damaged("shape");
  while (!(text = text.ltrim()).starts_with(")")) {
    int64_t extent = 0;
    if (text.consumeInteger(10, extent) || extent < 0)
      return damaged("shape");
    if (header.shape.size() == limits::kRank)
      return makeError("the array has more than the {} axes that are supported",
                       limits::kRank);
    header.shape.push_back(extent);
    // Python 2 wrote long integers with a suffix.
    text = text.ltrim("L ");
    text.consume_front(",");
  }
  return llvm::Error::success();
}

/// Takes the header off the front of `bytes`.
llvm::Expected<Header> parseHeader(llvm::StringRef &bytes) {
  if (!bytes.consume_front(kMagic))
    return makeError("{}",
                     nameForeignFile(bytes, "an .npy file", kArraysFromPyTorch)
                         .value_or("this is not an .npy file"));
  if (bytes.size() < 6)
    return makeError("the file is cut short inside its header");
  int version = bytes.bytes_begin()[0];
  if (version < 1 || version > 3)
    return makeError("version {} of the .npy format is not known", version);
  size_t length = version == 1
                      ? llvm::support::endian::read16le(bytes.data() + 2)
                      : llvm::support::endian::read32le(bytes.data() + 2);
  bytes = bytes.drop_front(version == 1 ? 4 : 6);
  if (bytes.size() < length)
    return makeError("the file is cut short inside its header");
  llvm::StringRef dictionary = bytes.take_front(length);
  bytes = bytes.drop_front(length);

  Header header;
  if (llvm::Error error = parseType(valueOf(dictionary, "descr"), header))
    return error;
  if (llvm::Error error = parseShape(valueOf(dictionary, "shape"), header))
    return error;
  llvm::StringRef order = valueOf(dictionary, "fortran_order");
  header.fortranOrder = order.starts_with("True");
  if (!header.fortranOrder && !order.starts_with("False"))
    return damaged("fortran_order");
  return header;
}

/// Where the element at a row-major offset lies when the first axis is fastest.
int64_t fortranOffset(llvm::ArrayRef<int64_t> shape, int64_t offset) {
  int64_t result = 0;
  for (int64_t extent : llvm::reverse(shape)) {
    result = result * extent + offset % extent;
    offset /= extent;
  }
  return result;
}

HostTensor copyToNativeOrder(const Header &header, const char *data) {
  HostTensor tensor(header.dtype, header.shape);
  size_t size = byteSize(header.dtype);
  char *element = tensor.mutableData();
  for (int64_t i = 0, count = tensor.elementCount(); i < count; ++i) {
    int64_t from = header.fortranOrder ? fortranOffset(header.shape, i) : i;
    std::memcpy(element, data + from * size, size);
    if (header.bigEndian)
      std::reverse(element, element + size);
    // NumPy takes any byte but zero for true.
    if (header.dtype == DType::Bool)
      *element = static_cast<char>(*element != 0);
    element += size;
  }
  return tensor;
}

} // namespace

bool isNpy(llvm::StringRef bytes) { return bytes.starts_with(kMagic); }

llvm::Expected<HostTensor> parseNpy(llvm::StringRef bytes,
                                    std::shared_ptr<const void> owner) {
  llvm::Expected<Header> header = parseHeader(bytes);
  if (!header)
    return header.takeError();
  auto size = static_cast<int64_t>(byteSize(header->dtype));
  int64_t needed = size;
  for (int64_t extent : header->shape)
    if (llvm::MulOverflow(needed, std::max<int64_t>(extent, 1), needed))
      return damaged("shape");
  if (llvm::is_contained(header->shape, 0))
    needed = 0;
  if (bytes.size() < static_cast<uint64_t>(needed))
    return makeError("the file is cut short: it has {} of its {} bytes of data",
                     bytes.size(), needed);
  // np.save may add arrays to an open file, of which np.load reads the first.
  if (llvm::StringRef rest = bytes.drop_front(needed);
      !rest.empty() && !isNpy(rest))
    return makeError(
        "the file has {} bytes of data, but its header asks for {}\nnote: a "
        "transfer that converts line ends damages a file so",
        bytes.size(), needed);

  bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % size == 0;
  if (!aligned || header->bigEndian || header->fortranOrder ||
      header->dtype == DType::Bool)
    return copyToNativeOrder(*header, bytes.data());
  return HostTensor(header->dtype, header->shape, bytes.data(),
                    std::move(owner));
}

std::string serializeNpy(const HostTensor &tensor) {
  if (tensor.dtype() == DType::BF16)
    return serializeNpy(convert(tensor, DType::F32));
  const auto *entry = llvm::find_if(kTypeCodes, [&](const auto &pair) {
    return pair.first == tensor.dtype();
  });
  std::string dictionary = fmt::format(
      "{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
      byteSize(tensor.dtype()) == 1 ? '|' : '<', entry->second.data(),
      fmt::join(tensor.shape(), ", "), tensor.rank() == 1 ? "," : "");

  // The version and the length follow the magic; the data is aligned to 64.
  size_t start = kMagic.size() + 4;
  size_t length = llvm::alignTo(start + dictionary.size() + 1, 64) - start;
  std::string bytes = kMagic.str();
  bytes += {1, 0, static_cast<char>(length), static_cast<char>(length >> 8)};
  bytes += fmt::format("{:<{}}\n", dictionary, length - 1);
  return bytes.append(tensor.data(), tensor.byteCount());
}

} // namespace graphc::io

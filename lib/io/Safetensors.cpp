#include "lib/io/Safetensors.h"

#include "lib/io/File.h"
#include "lib/support/Json.h"
#include "lib/support/Limits.h"
#include "runtime/ForeignFile.h"

#include "llvm/Support/Endian.h"

namespace json = llvm::json;

namespace graphc::io {
namespace {

using Entry = SafetensorsView::Entry;

constexpr size_t kLengthBytes = 8;
/// The format's own bound.
constexpr uint64_t kLongestHeader = 100'000'000;
constexpr llvm::StringLiteral kMetadata = "__metadata__";

std::string nameOf(DType dtype) {
  return llvm::StringRef(toString(dtype)).upper();
}

std::optional<DType> typeNamed(llvm::StringRef name) {
  for (int code = 0; code <= int(DType::F64); ++code)
    if (nameOf(DType(code)) == name)
      return DType(code);
  return std::nullopt;
}

llvm::Error refuseOtherFormat(llvm::StringRef bytes) {
  auto mistake = nameForeignFile(
      bytes, "a safetensors file",
      "convert it in Python with safetensors.torch.save_file(torch.load(path), "
      "new_path)");
  return makeError("{}", mistake.value_or("this is not a safetensors file"));
}

/// A list of integers, none of them negative.
std::optional<std::vector<int64_t>> countsOf(const json::Array *list) {
  if (!list)
    return std::nullopt;
  std::vector<int64_t> counts;
  for (const json::Value &item : *list) {
    std::optional<int64_t> count = item.getAsInteger();
    if (!count || *count < 0)
      return std::nullopt;
    counts.push_back(*count);
  }
  return counts;
}

llvm::Expected<Entry> parseEntry(const json::Value &value,
                                 llvm::StringRef data) {
  const json::Object *fields = value.getAsObject();
  if (!fields || !fields->getString("dtype"))
    return makeError("it has no type");
  llvm::StringRef type = *fields->getString("dtype");
  std::optional<DType> dtype = typeNamed(type);
  if (!dtype)
    return makeError("graphc has no type {}", type.str());
  auto shape = countsOf(fields->getArray("shape"));
  if (!shape)
    return makeError("its shape is not a list of extents");
  if (shape->size() > limits::kRank)
    return makeError("it has {} axes, and at most {} are supported",
                     shape->size(), limits::kRank);
  auto offsets = countsOf(fields->getArray("data_offsets"));
  if (!offsets || offsets->size() != 2 || (*offsets)[0] > (*offsets)[1])
    return makeError("its data_offsets are not a start and an end");

  uint64_t begin = (*offsets)[0], end = (*offsets)[1], size = byteSize(*dtype);
  for (int64_t extent : *shape)
    size = llvm::SaturatingMultiply(size, uint64_t(extent));
  if (size != end - begin)
    return makeError("its {} bytes do not suit {}[{}]", end - begin,
                     toString(*dtype), fmt::join(*shape, ", "));
  if (end > data.size())
    return makeError("the file is cut short, by {} bytes at least",
                     end - data.size());
  return Entry{*dtype, std::move(*shape), data.slice(begin, end)};
}

llvm::Error checkCoverage(const SafetensorsView &view, llvm::StringRef data) {
  std::vector<std::tuple<const char *, const char *, std::string>> spans;
  for (const auto &[name, entry] : view.tensors)
    spans.emplace_back(entry.bytes.begin(), entry.bytes.end(), name);
  llvm::sort(spans);
  const char *next = data.begin();
  for (const auto &[begin, end, name] : spans) {
    if (begin != next)
      return makeError("tensor \"{}\": {}", name,
                       begin < next ? "it overlaps another"
                                    : "bytes before it belong to no tensor");
    next = end;
  }
  if (next != data.end())
    return makeError("the last {} bytes belong to no tensor",
                     data.end() - next);
  return llvm::Error::success();
}

} // namespace

llvm::Expected<SafetensorsView> parseSafetensors(llvm::StringRef bytes) {
  llvm::StringRef rest = bytes.substr(kLengthBytes);
  if (!rest.starts_with("{"))
    return refuseOtherFormat(bytes);
  uint64_t length = llvm::support::endian::read64le(bytes.data());
  // Text may happen to have a brace there.
  if (length > UINT32_MAX && nameForeignFile(bytes, ""))
    return refuseOtherFormat(bytes);
  if (length > kLongestHeader)
    return makeError("a header of {} bytes is more than safetensors allows",
                     length);
  if (length > rest.size())
    return makeError("the file is cut short: its header has {} of {} bytes",
                     rest.size(), length);
  llvm::Expected<json::Value> header = parseJson(rest.take_front(length));
  if (!header)
    return makeError("its header: {}", llvm::toString(header.takeError()));

  // Sorted, so that the same file always gives the same error.
  std::map<std::string, const json::Value *> items;
  for (const auto &[name, value] : *header->getAsObject())
    items[name.str()] = &value;
  SafetensorsView view;
  if (auto metadata = items.extract(kMetadata.str()))
    if (json::Path::Root root;
        !metadata.mapped()->getAsNull() &&
        !fromJSON(*metadata.mapped(), view.metadata, root))
      return makeError("its metadata is not a map from strings to strings");
  llvm::StringRef data = rest.drop_front(length);
  for (const auto &[name, value] : items) {
    llvm::Expected<Entry> entry = parseEntry(*value, data);
    if (!entry)
      return makeError("tensor \"{}\": {}", name,
                       llvm::toString(entry.takeError()));
    view.tensors.emplace(name, std::move(*entry));
  }
  if (llvm::Error error = checkCoverage(view, data))
    return error;
  return view;
}

llvm::Error writeSafetensors(llvm::StringRef path,
                             const SafetensorsView &view) {
  json::Object header, metadata;
  for (const auto &[key, value] : view.metadata) {
    if (!json::isUTF8(key) || !json::isUTF8(value))
      return makeError("{}: the metadata \"{}\" is not UTF-8", path.str(),
                       json::fixUTF8(key));
    metadata[key] = value;
  }
  if (!metadata.empty())
    header[kMetadata] = std::move(metadata);

  // With the widest types first, every tensor is aligned.
  auto order = llvm::to_vector(llvm::make_pointer_range(view.tensors));
  llvm::sort(order, [](const auto *a, const auto *b) {
    return std::pair(byteSize(b->second.dtype), a->first) <
           std::pair(byteSize(a->second.dtype), b->first);
  });
  std::vector<llvm::StringRef> pieces(1);
  uint64_t offset = 0;
  for (const auto &[name, entry] : llvm::make_pointee_range(order)) {
    if (!json::isUTF8(name) || name == kMetadata)
      return makeError("{}: a tensor cannot be named \"{}\"", path.str(),
                       json::fixUTF8(name));
    header[name] = json::Object{
        {"dtype", nameOf(entry.dtype)},
        {"shape", json::Array(entry.shape)},
        {"data_offsets", json::Array{offset, offset + entry.bytes.size()}}};
    offset += entry.bytes.size();
    pieces.push_back(entry.bytes);
  }

  std::string start(kLengthBytes, '\0');
  llvm::raw_string_ostream(start) << json::Value(std::move(header));
  start.resize(llvm::alignTo(start.size(), kLengthBytes), ' ');
  if (start.size() - kLengthBytes > kLongestHeader)
    return makeError("{}: the names and metadata take more than the {} bytes "
                     "that safetensors allows",
                     path.str(), kLongestHeader);
  llvm::support::endian::write64le(start.data(), start.size() - kLengthBytes);
  pieces[0] = start;
  return writeDurably(path, pieces);
}

} // namespace graphc::io

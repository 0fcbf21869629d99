#include "lib/onnx/TensorLoader.h"

#include "lib/onnx/Wire.h"
#include "lib/support/Dim.h"
#include "lib/support/MappedPages.h"
#include "runtime/ForeignFile.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstring>

using llvm::StringRef;
namespace path = llvm::sys::path;

namespace graphc::onnx {
namespace {

int64_t countElements(llvm::ArrayRef<int64_t> shape,
                      const std::string &subject) {
  checkSize(shape, subject);
  int64_t count = 1;
  for (int64_t extent : shape) {
    if (extent < 0)
      refuse("{} has the negative extent {}", subject, extent);
    count *= extent;
  }
  return count;
}

/// Shares `bytes` when `owner` can keep them and they are fit for use.
HostTensor wrapBytes(DType dtype, llvm::ArrayRef<int64_t> shape,
                     StringRef bytes, std::shared_ptr<const void> owner) {
  bool aligned =
      reinterpret_cast<uintptr_t>(bytes.data()) % byteSize(dtype) == 0;
  if (owner && aligned && dtype != DType::Bool && !bytes.empty())
    return HostTensor(dtype, shape, bytes.data(), std::move(owner));
  HostTensor copy(dtype, shape);
  if (dtype == DType::Bool)
    llvm::transform(bytes, copy.mutableData(), [](char c) { return c != 0; });
  else
    llvm::copy(bytes, copy.mutableData());
  releasePages(bytes.data(), bytes.size());
  return copy;
}

std::string subjectOf(const TensorProto &proto) {
  return proto.name.empty() ? "the tensor" : text("tensor \"{}\"", proto.name);
}

bool isInside(StringRef file, StringRef folder) {
  while (!file.empty() && file != folder)
    file = path::parent_path(file);
  return !file.empty();
}

/// A Hugging Face cache links `REPO/snapshots/REVISION/NAME` to
/// `REPO/blobs/HASH`. That may link on to `blobs/HA/HASH` beside `REPO`, a
/// store that all repositories share, and that a file marks as such.
bool isBlobOfSnapshot(StringRef file, StringRef folder) {
  StringRef parent = path::parent_path(file), store = path::parent_path(parent);
  for (; !folder.empty(); folder = path::parent_path(folder)) {
    if (path::filename(folder) != "snapshots")
      continue;
    std::string repository = path::parent_path(folder).str();
    if (parent == repository + "/blobs" ||
        (store == path::parent_path(repository).str() + "/blobs" &&
         llvm::sys::fs::is_regular_file(store + "/.huggingface-shared-blobs")))
      return true;
  }
  return false;
}

/// Whether a failed download left this in place of the data. Raw numbers may
/// start like any other kind of file, so only long signatures count.
bool standsInForData(StringRef bytes) {
  StringRef start = bytes.take_front(256).ltrim();
  return isLfsPointer(bytes) ||
         start.starts_with_insensitive("<!doctype html") ||
         start.starts_with_insensitive("<html") || start.starts_with("<?xml ");
}

} // namespace

DType toDType(int64_t dataType, const std::string &subject) {
  static const std::map<int64_t, DType> supported = {
      {1, DType::F32},  {2, DType::U8},   {3, DType::I8},   {4, DType::U16},
      {5, DType::I16},  {6, DType::I32},  {7, DType::I64},  {9, DType::Bool},
      {10, DType::F16}, {11, DType::F64}, {12, DType::U32}, {13, DType::U64},
      {16, DType::BF16}};
  static const std::map<int64_t, const char *> others = {
      {0, "undefined"},     {8, "string"},
      {14, "complex64"},    {15, "complex128"},
      {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
      {19, "float8e5m2"},   {20, "float8e5m2fnuz"},
      {21, "uint4"},        {22, "int4"},
      {23, "float4e2m1"},   {24, "float8e8m0"},
      {25, "uint2"},        {26, "int2"}};
  if (auto found = supported.find(dataType); found != supported.end())
    return found->second;
  auto other = others.find(dataType);
  refuse("{} has the element type {}, which is not supported", subject,
         other == others.end() ? std::to_string(dataType) : other->second);
}

struct TensorLoader::Fields {
  /// With `asBytes`, a tensor of packed integers is described as its bytes.
  Fields(StringRef bytes, const std::string &subject, bool asBytes = false) {
    int64_t dataType = 0;
    forEachField(bytes, [&](Field &field) {
      switch (field.number()) {
      case 1:
        field.appendIntegers(shape);
        break;
      case 2:
        dataType = field.integer();
        break;
      case 3:
        refuse("{} is stored in segments, which is not supported", subject);
      case 4:
        field.appendFloats(floats);
        break;
      case 5:
      case 7:
      case 11:
        field.appendIntegers(integers);
        break;
      case 9:
        raw = field.bytes();
        break;
      case 10:
        field.appendDoubles(doubles);
        break;
      case 13:
        readExternalEntry(field.bytes());
        break;
      case 14:
        isExternal = field.integer() == 1;
        break;
      }
    });
    static const std::map<int64_t, std::pair<DType, int64_t>> packedTypes = {
        {21, {DType::U8, 4}},
        {22, {DType::I8, 4}},
        {25, {DType::U8, 2}},
        {26, {DType::I8, 2}}};
    auto packed = asBytes ? packedTypes.find(dataType) : packedTypes.end();
    if (packed == packedTypes.end()) {
      dtype = toDType(dataType, subject);
      count = countElements(shape, subject);
      return;
    }
    std::tie(dtype, packedBits) = packed->second;
    count = (countElements(shape, subject) * packedBits + 7) / 8;
    packedShape = std::exchange(shape, {count});
  }

  void readExternalEntry(StringRef bytes) {
    std::string key, value;
    forEachField(bytes, [&](Field &field) {
      if (field.number() <= 2)
        (field.number() == 1 ? key : value) = field.bytes();
    });
    external[key] = value;
  }

  uint64_t externalNumber(const std::string &key, uint64_t fallback,
                          const std::string &subject) const {
    auto found = external.find(key);
    if (found != external.end() &&
        StringRef(found->second).getAsInteger(10, fallback))
      refuse("{} has the invalid external {} \"{}\"", subject, key,
             found->second);
    return fallback;
  }

  void checkStored(uint64_t stored, uint64_t needed, const char *unit,
                   const std::string &subject) const {
    if (stored != needed)
      refuse("{} holds {} {}, but {} {} needs {}", subject, stored, unit,
             toString(dtype), pretty(toDims(shape)), needed);
  }

  DType dtype;
  std::vector<int64_t> shape;
  int64_t count;
  int64_t packedBits = 0;
  std::vector<int64_t> packedShape;
  std::optional<StringRef> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<int64_t> integers;
  bool isExternal = false;
  std::map<std::string, std::string> external;
};

HostTensor TensorLoader::load(const TensorProto &proto) {
  if (auto found = loaded.find(proto.bytes.data()); found != loaded.end())
    return found->second;
  std::string subject = subjectOf(proto);
  HostTensor tensor = proto.isSparse
                          ? loadSparse(proto.bytes, subject)
                          : loadDense(Fields(proto.bytes, subject), subject);
  return loaded[proto.bytes.data()] = tensor;
}

std::optional<PackedTensor> TensorLoader::loadPacked(const TensorProto &proto) {
  if (proto.isSparse)
    return std::nullopt;
  if (auto found = loadedPacked.find(proto.bytes.data());
      found != loadedPacked.end())
    return found->second;
  std::string subject = subjectOf(proto);
  Fields fields(proto.bytes, subject, /*asBytes=*/true);
  std::optional<PackedTensor> tensor;
  if (fields.packedBits)
    tensor = PackedTensor{loadDense(fields, subject), fields.packedBits,
                          fields.packedShape};
  return loadedPacked[proto.bytes.data()] = tensor;
}

HostTensor TensorLoader::loadDense(const Fields &fields,
                                   const std::string &subject) {
  DType dtype = fields.dtype;
  if (fields.isExternal)
    return loadExternal(fields, subject);
  if (fields.raw) {
    fields.checkStored(fields.raw->size(), fields.count * byteSize(dtype),
                       "bytes", subject);
    return wrapBytes(dtype, fields.shape, *fields.raw, owner);
  }

  size_t stored = dtype == DType::F32   ? fields.floats.size()
                  : dtype == DType::F64 ? fields.doubles.size()
                                        : fields.integers.size();
  fields.checkStored(stored, fields.count, "elements", subject);
  HostTensor tensor(dtype, fields.shape);
  if (dtype == DType::F32)
    llvm::copy(fields.floats, tensor.mutableData<float>());
  else if (dtype == DType::F64)
    llvm::copy(fields.doubles, tensor.mutableData<double>());
  else if (isFloat(dtype)) // 16-bit floats are listed as their bits.
    llvm::copy(fields.integers, tensor.mutableData<uint16_t>());
  else
    for (int64_t i = 0; i < fields.count; ++i)
      tensor.setInteger(i, fields.integers[i]);
  return tensor;
}

HostTensor TensorLoader::loadSparse(StringRef bytes,
                                    const std::string &subject) {
  HostTensor values, indices;
  std::vector<int64_t> shape;
  forEachField(bytes, [&](Field &field) {
    if (field.number() <= 2)
      (field.number() == 1 ? values : indices) =
          loadDense(Fields(field.bytes(), subject), subject);
    else if (field.number() == 3)
      field.appendIntegers(shape);
  });
  int64_t count = countElements(shape, subject);
  budget.spendElements(double(count), subject + ", which is sparse,");

  // Each value has one row-major offset, or a coordinate for each axis.
  std::vector<int64_t> bounds =
      indices.rank() == 2 ? shape : std::vector{count};
  int64_t width = bounds.size();
  if (!isInteger(indices.dtype()) ||
      indices.elementCount() != values.elementCount() * width)
    refuse("{} is sparse, and its indices do not match its values", subject);
  HostTensor dense(values.dtype(), shape);
  size_t size = byteSize(values.dtype());
  for (int64_t i = 0; i < values.elementCount(); ++i) {
    int64_t offset = 0;
    for (int64_t axis = 0; axis < width; ++axis) {
      int64_t position = indices.getInteger(i * width + axis);
      if (position < 0 || position >= bounds[axis])
        refuse("{} has the sparse index {}, outside its shape", subject,
               position);
      offset = offset * bounds[axis] + position;
    }
    std::memcpy(dense.mutableData() + offset * size, values.data() + i * size,
                size);
  }
  return dense;
}

HostTensor TensorLoader::loadExternal(const Fields &fields,
                                      const std::string &subject) {
  auto location = fields.external.find("location");
  if (location == fields.external.end())
    refuse("{} is external, but names no file", subject);
  uint64_t size = fields.count * byteSize(fields.dtype);
  uint64_t offset = fields.externalNumber("offset", 0, subject);
  fields.checkStored(fields.externalNumber("length", size, subject), size,
                     "bytes", subject);
  auto file = mapFile(location->second, subject);
  StringRef bytes = file->getBuffer();
  if (offset > bytes.size() || size > bytes.size() - offset)
    refuse(
        "the external data file \"{}\" is cut short: it has {} bytes, and {} "
        "needs {} from offset {}",
        location->second, bytes.size(), subject, size, offset);
  bytes = bytes.substr(offset, size);
  std::tuple range(bytes.data(), size, fields.dtype);
  if (auto found = ranges.find(range); found != ranges.end())
    return found->second.reshaped(fields.shape);
  chargeForExternal(size, subject);
  return ranges[range] = wrapBytes(fields.dtype, fields.shape, bytes, file);
}

/// Each range of a file becomes a weight of its own, to be copied, converted
/// and written. Only ranges that overlap can add up to more than the file.
void TensorLoader::chargeForExternal(uint64_t size,
                                     const std::string &subject) {
  // Folding may store this many elements for each one of a weight.
  constexpr double kPricePerByte = 8;
  uint64_t covered = std::min(size, freeBytes);
  freeBytes -= covered;
  if (size > covered)
    budget.spendElements(kPricePerByte * double(size - covered),
                         subject +
                             ", whose external data overlaps that of others,");
}

std::shared_ptr<llvm::MemoryBuffer>
TensorLoader::mapFile(const std::string &location, const std::string &subject) {
  std::shared_ptr<llvm::MemoryBuffer> &file = files[location];
  if (file)
    return file;
  auto refuseBecause = [&](const std::string &reason) {
    refuse("{} is in the external data file \"{}\", which {}", subject,
           location, reason);
  };
  auto check = [&](std::error_code error) {
    if (error == std::errc::no_such_file_or_directory)
      refuseBecause("is missing\nnote: it belongs in the model's folder, under "
                    "the name that it was saved with");
    if (error)
      refuseBecause("cannot be read: " + error.message());
  };
  if (!folder)
    refuseBecause("cannot be found, as the model was not read from a file");

  llvm::SmallString<256> base, relative(location), real;
  if (StringRef(location).contains('\0'))
    refuseBecause("is no file's name");
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  if (path::is_absolute(relative) || *path::begin(relative) == "..")
    refuseBecause("is outside the model's folder");
  check(llvm::sys::fs::real_path(folder->empty() ? "." : *folder, base));
  check(llvm::sys::fs::real_path(base + "/" + relative, real));
  if (!isInside(real, base) && !isBlobOfSnapshot(real, base))
    refuseBecause("links to a file outside the model's folder");
  if (!llvm::sys::fs::is_regular_file(real))
    refuseBecause("is not a regular file");
  llvm::sys::fs::UniqueID id;
  check(llvm::sys::fs::getUniqueID(real, id));
  if (auto found = filesById.find(id); found != filesById.end())
    return file = found->second;
  auto mapped = llvm::MemoryBuffer::getFile(real, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  check(mapped.getError());
  if (StringRef bytes = (*mapped)->getBuffer(); standsInForData(bytes))
    refuse("\"{}\": {}", location,
           nameForeignFile(bytes, "the model's external data").value_or(""));
  // Twice, for a model that names both a whole weight and its parts.
  freeBytes += 2 * (*mapped)->getBufferSize();
  return file = filesById[id] = shareFile(std::move(*mapped));
}

} // namespace graphc::onnx

#include "lib/io/Npz.h"

#include "lib/io/Npy.h"
#include "lib/support/Error.h"
#include "lib/support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <zip.h>

#include <ctime>
#include <deque>

namespace graphc::io {
namespace {

template <auto release>
struct Releaser {
  template <typename T>
  void operator()(T *pointer) const {
    release(pointer);
  }
};

using Archive = std::unique_ptr<zip_t, Releaser<zip_discard>>;
using Entry = std::unique_ptr<zip_file_t, Releaser<zip_fclose>>;
using Source = std::unique_ptr<zip_source_t, Releaser<zip_source_free>>;

/// An archive without entries, which libzip refuses to write.
constexpr char kEmptyArchive[22] = {'P', 'K', 5, 6};

llvm::Expected<Archive> open(const Source &source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error));
  std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive)
    return makeError("the .npz archive is cut short or damaged ({})", reason);
  // The archive took a reference, and the caller keeps its own.
  zip_source_keep(source.get());
  return archive;
}

/// The entries that hold arrays. Entries can share their bytes, so their sizes
/// are checked together before any is unpacked.
llvm::Expected<std::vector<zip_stat_t>> listEntries(zip_t *archive,
                                                    llvm::StringRef bytes) {
  std::vector<zip_stat_t> entries;
  uint64_t total = 0;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive, i, ZIP_FL_ENC_GUESS, &entry) != 0)
      return makeError("the .npz archive is damaged ({})",
                       zip_strerror(archive));
    llvm::StringRef name = entry.name;
    if (name.ends_with("/data.pkl"))
      return makeError(
          "the file is a PyTorch checkpoint, not an .npz archive\nnote: {}",
          kArraysFromPyTorch);
    // File managers add folders, and macOS its metadata.
    if (name.ends_with("/") || name.starts_with("__MACOSX/"))
      continue;
    total = llvm::SaturatingAdd<uint64_t>(total, entry.size);
    entries.push_back(entry);
  }
  if (total / limits::kArchiveGrowth > bytes.size())
    return makeError("the .npz archive would unpack to {} bytes, more than {} "
                     "times its size",
                     total, limits::kArchiveGrowth);
  return entries;
}

/// Reads until the end, which verifies the checksum. Memory is taken as the
/// data arrives, since the size that the archive states may be wrong.
llvm::Expected<HostTensor> readEntry(zip_t *archive, const zip_stat_t &stated) {
  Entry entry(zip_fopen_index(archive, stated.index, 0));
  if (!entry)
    return makeError("{}", zip_strerror(archive));
  auto bytes = std::make_shared<std::string>();
  std::vector<char> chunk(1 << 16);
  while (zip_int64_t size =
             zip_fread(entry.get(), chunk.data(), chunk.size())) {
    if (size < 0)
      return makeError("it is damaged ({})", zip_file_strerror(entry.get()));
    if (bytes->append(chunk.data(), size).size() > stated.size)
      return makeError("it is damaged (it is longer than the archive says)");
  }
  return parseNpy(*bytes, bytes);
}

/// Slashes stay, as in NumPy, since exporters name tensors like paths.
llvm::Error checkEntryName(llvm::StringRef name) {
  constexpr size_t kLongest = UINT16_MAX - 4;
  if (name.size() > kLongest || name.contains('\0'))
    return makeError("the name of an array in an .npz archive has no zero "
                     "byte, and at most {} others",
                     kLongest);
  llvm::SmallVector<llvm::StringRef> folders;
  llvm::SplitString(name.take_front(name.find_last_of("/\\") + 1), folders,
                    "/\\");
  if (llvm::is_contained(folders, ".."))
    return makeError("\"{}\" cannot name an array in an .npz archive: it would "
                     "be unpacked outside the archive's folder",
                     name.str());
  return llvm::Error::success();
}

/// `bytes` are read when the archive is closed.
bool addEntry(zip_t *archive, const std::string &name, llvm::StringRef bytes) {
  zip_source_t *source =
      zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
  zip_int64_t index = zip_file_add(archive, name.c_str(), source,
                                   ZIP_FL_ENC_GUESS | ZIP_FL_OVERWRITE);
  if (index < 0) {
    zip_source_free(source);
    return false;
  }
  // A fixed local date makes equal results equal files.
  std::tm date{.tm_mday = 2, .tm_year = 80};
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_mtime(archive, index, std::mktime(&date), 0) == 0;
}

llvm::Expected<std::string> contentsOf(zip_source_t *source) {
  zip_stat_t status;
  if (zip_source_stat(source, &status) == 0 && zip_source_open(source) == 0) {
    std::string bytes(status.size, '\0');
    zip_int64_t size = zip_source_read(source, bytes.data(), bytes.size());
    zip_source_close(source);
    if (size == static_cast<zip_int64_t>(bytes.size()))
      return bytes;
  }
  return makeError("cannot make the .npz archive: {}",
                   zip_error_strerror(zip_source_error(source)));
}

} // namespace

bool isNpz(llvm::StringRef bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

llvm::Expected<std::vector<NamedTensor>> parseNpz(llvm::StringRef bytes) {
  Source source(
      zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
  llvm::Expected<Archive> archive = open(source, ZIP_RDONLY);
  if (!archive)
    return archive.takeError();

  auto entries = listEntries(archive->get(), bytes);
  if (!entries)
    return entries.takeError();
  std::vector<NamedTensor> tensors;
  for (const zip_stat_t &entry : *entries) {
    llvm::StringRef name = entry.name;
    name.consume_back_insensitive(".npy");
    llvm::Expected<HostTensor> tensor = readEntry(archive->get(), entry);
    if (!tensor)
      return makeError("entry \"{}\": {}", name.str(),
                       llvm::toString(tensor.takeError()));
    tensors.push_back({name.str(), *tensor});
  }
  return tensors;
}

llvm::Expected<std::string> serializeNpz(llvm::ArrayRef<NamedTensor> tensors) {
  if (tensors.empty())
    return std::string(kEmptyArchive, sizeof(kEmptyArchive));
  for (const NamedTensor &tensor : tensors)
    if (llvm::Error error = checkEntryName(tensor.name))
      return error;
  Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr));
  llvm::Expected<Archive> archive = open(memory, ZIP_TRUNCATE);
  if (!archive)
    return archive.takeError();

  std::deque<std::string> entries;
  bool added = true;
  for (const auto &[name, tensor] : tensors)
    added = added && addEntry(archive->get(), name + ".npy",
                              entries.emplace_back(serializeNpy(tensor)));
  zip_t *unclosed = archive->release();
  if (!added || zip_close(unclosed) != 0) {
    archive->reset(unclosed);
    return makeError("cannot make the .npz archive: {}",
                     zip_strerror(unclosed));
  }
  entries.clear();
  return contentsOf(memory.get());
}

} // namespace graphc::io

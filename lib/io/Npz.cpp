#include "lib/io/Npz.h"

#include "lib/io/Npy.h"
#include "lib/support/Error.h"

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

/// Reads until the end, which verifies the checksum, and does not trust the
/// size that the archive states.
llvm::Expected<HostTensor> readEntry(zip_t *archive, zip_uint64_t index) {
  Entry entry(zip_fopen_index(archive, index, 0));
  if (!entry)
    return makeError("{}", zip_strerror(archive));
  auto bytes = std::make_shared<std::string>();
  std::vector<char> chunk(1 << 16);
  while (zip_int64_t size =
             zip_fread(entry.get(), chunk.data(), chunk.size())) {
    if (size < 0)
      return makeError("it is damaged ({})", zip_file_strerror(entry.get()));
    bytes->append(chunk.data(), size);
  }
  return parseNpy(*bytes, bytes);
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

  std::vector<NamedTensor> tensors;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive->get(), 0); ++i) {
    llvm::StringRef name = zip_get_name(archive->get(), i, ZIP_FL_ENC_GUESS);
    name.consume_back(".npy");
    llvm::Expected<HostTensor> tensor = readEntry(archive->get(), i);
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

#include "runtime/Cache.h"

#include "runtime/Checksum.h"
#include "runtime/MappedFile.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace graphc::runtime {
namespace {

namespace fs = std::filesystem;

/// Each subfolder of the cache is kept below this size.
constexpr uintmax_t kMaxFolderBytes = uintmax_t{512} << 20;

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

/// Removes the files that were written longest ago, until the rest fit.
void trim(const fs::path &folder) {
  std::error_code error, ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (fs::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error))
    if (it->is_regular_file(ignored))
      files.emplace_back(it->last_write_time(ignored), it->path());
  std::ranges::sort(files, std::greater());

  uintmax_t total = 0;
  for (const auto &[time, path] : files) {
    uintmax_t size = fs::file_size(path, error);
    total += error ? 0 : size;
    if (total > kMaxFolderBytes)
      fs::remove(path, ignored);
  }
}

bool writeAndClose(int descriptor, std::initializer_list<Bytes> parts) {
  bool whole = true;
  for (Bytes part : parts)
    whole = whole && write(descriptor, part.data(), part.size()) ==
                         static_cast<ssize_t>(part.size());
  return close(descriptor) == 0 && whole;
}

} // namespace

std::string cacheFolder() {
  if (std::string own = environment("GRAPHC_CACHE_DIR"); !own.empty())
    return own;
  // The XDG specification asks that a relative path be ignored.
  if (std::string xdg = environment("XDG_CACHE_HOME"); xdg.starts_with('/'))
    return xdg + "/graphc";
  std::string home = environment("HOME");
  return home.empty() ? home : home + "/.cache/graphc";
}

// A cache file is the checksum of its contents, and then the contents.

std::optional<std::vector<std::byte>> readCacheFile(const std::string &name) {
  std::string folder = cacheFolder();
  if (folder.empty())
    return std::nullopt;
  Result<MappedFile> file = mapFile(concat(folder, "/", name));
  uint64_t stored = 0;
  if (!file.ok() || file->bytes.size() < sizeof stored)
    return std::nullopt;
  std::memcpy(&stored, file->bytes.data(), sizeof stored);
  Bytes contents = file->bytes.subspan(sizeof stored);
  if (checksum(contents) != stored)
    return std::nullopt;
  return std::vector(contents.begin(), contents.end());
}

void writeCacheFile(const std::string &name, Bytes bytes) {
  std::string folder = cacheFolder();
  if (folder.empty())
    return;
  fs::path path = fs::path(folder) / name;
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);

  std::string temporary = path.string() + ".XXXXXX";
  int descriptor = mkstemp(temporary.data());
  if (descriptor < 0)
    return;
  uint64_t sum = checksum(bytes);
  if (!writeAndClose(descriptor, {bytesOf(sum), bytes}) ||
      std::rename(temporary.c_str(), path.c_str()) != 0)
    fs::remove(temporary, ignored);
  // The top folder is the user's choice, and may hold files that are not ours.
  if (fs::path(name).has_parent_path())
    trim(path.parent_path());
}

} // namespace graphc::runtime

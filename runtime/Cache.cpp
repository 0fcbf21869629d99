#include "runtime/Cache.h"

#include "runtime/Checksum.h"
#include "runtime/ReplaceFile.h"
#include "runtime/Status.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fcntl.h>
#include <filesystem>
#include <sys/resource.h>
#include <sys/stat.h>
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

/// Calls `move` as `read` or `write`, until all of `bytes` have passed.
template <typename Move, typename Byte>
std::error_code moveAll(Move move, int descriptor, std::span<Byte> bytes) {
  while (!bytes.empty()) {
    ssize_t count = move(descriptor, bytes.data(), bytes.size());
    if (count > 0)
      bytes = bytes.subspan(count);
    else if (count == 0)
      return std::make_error_code(std::errc::io_error);
    else if (errno != EINTR)
      return lastSystemError();
  }
  return {};
}

// A cache file is the checksum of its contents, and then the contents. They are
// not mapped, since a file that is cut meanwhile would end the process.

std::optional<std::vector<std::byte>> readContents(int descriptor) {
  struct stat facts{};
  uint64_t stored = 0;
  if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      facts.st_size < off_t{sizeof stored} ||
      facts.st_size > off_t{kMaxFolderBytes})
    return std::nullopt;
  std::vector<std::byte> contents(facts.st_size - sizeof stored);
  if (moveAll(read, descriptor,
              std::as_writable_bytes(std::span(&stored, 1))) ||
      moveAll(read, descriptor, std::span(contents)) ||
      checksum(contents) != stored)
    return std::nullopt;
  return contents;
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

std::optional<std::vector<std::byte>> readCacheFile(const std::string &name) {
  std::string folder = cacheFolder();
  if (folder.empty())
    return std::nullopt;
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  int descriptor = open(concat(folder, "/", name).c_str(),
                        O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return std::nullopt;
  auto contents = readContents(descriptor);
  close(descriptor);
  return contents;
}

std::error_code writeCacheFile(const std::string &name, Bytes bytes) {
  std::string folder = cacheFolder();
  if (folder.empty())
    return std::make_error_code(std::errc::no_such_file_or_directory);
  uint64_t sum = checksum(bytes);
  // A write past this limit would end the host's process with a signal.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
                      sizeof sum + bytes.size() > limit.rlim_cur)
    return std::make_error_code(std::errc::file_too_large);
  fs::path path = fs::path(folder) / name;
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error)
    return error;

  auto fill = [&](int descriptor) {
    std::error_code failed = moveAll(write, descriptor, bytesOf(sum));
    return failed ? failed : moveAll(write, descriptor, bytes);
  };
  error = replaceFile(path, fill, {.isPrivate = true});
  // The top folder is the user's choice, and may hold files that are not ours.
  if (fs::path(name).has_parent_path())
    trim(path.parent_path());
  return error;
}

} // namespace graphc::runtime

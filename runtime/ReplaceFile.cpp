// The new contents go to a file without a name where the file system has them,
// so that a killed process leaves nothing behind. It gets a temporary name only
// for the moment before the rename. Elsewhere it has that name from the start.
// A later writer removes those that were left.
#include "runtime/ReplaceFile.h"

#include "runtime/Status.h"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>

namespace graphc::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".graphc-", kSuffix = ".tmp";
/// A temporary file that has not been written to for this long has no writer.
/// If it has one after all, that writer fails and the old file stays.
constexpr std::chrono::hours kStaleAge{1};

void removeStaleFiles(const fs::path &folder) {
  // Writing many files to one folder must not list it each time.
  thread_local size_t lastFolder = 0;
  if (size_t hash = hash_value(folder); std::exchange(lastFolder, hash) == hash)
    return;
  auto limit = fs::file_time_type::clock::now() - kStaleAge;
  std::error_code error, ignored;
  for (fs::directory_iterator it(folder, error), end; !error && it != end;
       it.increment(error))
    if (std::string name = it->path().filename();
        name.starts_with(kPrefix) && name.ends_with(kSuffix) &&
        it->last_write_time(ignored) < limit && !ignored)
      unlink(it->path().c_str());
}

class TemporaryFile {
public:
  explicit TemporaryFile(fs::path folder) : folder(std::move(folder)) {
    uint64_t number = getpid();
    (void)!getentropy(&number, sizeof number);
    name = this->folder / concat(kPrefix, number, kSuffix);
  }
  TemporaryFile(const TemporaryFile &) = delete;
  TemporaryFile &operator=(const TemporaryFile &) = delete;
  ~TemporaryFile() {
    if (descriptor >= 0)
      close(descriptor);
    if (isNamed)
      unlink(name.c_str());
  }

  // These two leave the cause of a failure in errno.

  bool create(mode_t mode) {
    constexpr int kFlags = O_WRONLY | O_CLOEXEC;
    if (access("/proc/self/fd", F_OK) == 0)
      descriptor = open(folder.c_str(), kFlags | O_TMPFILE, mode);
    if (descriptor < 0) {
      descriptor = open(name.c_str(), kFlags | O_CREAT | O_EXCL, mode);
      isNamed = descriptor >= 0;
    }
    return descriptor >= 0;
  }

  bool moveTo(const std::string &path) {
    std::string self = concat("/proc/self/fd/", descriptor);
    isNamed = isNamed || linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(),
                                AT_SYMLINK_FOLLOW) == 0;
    // A network file system may report a full disk only when the file closes.
    if (!isNamed || close(std::exchange(descriptor, -1)) != 0 ||
        std::rename(name.c_str(), path.c_str()) != 0)
      return false;
    isNamed = false;
    return true;
  }

  int descriptor = -1;

private:
  fs::path folder, name;
  bool isNamed = false;
};

} // namespace

std::error_code lastSystemError() { return {errno, std::generic_category()}; }

std::error_code replaceFile(const std::string &path,
                            const std::function<std::error_code(int)> &write,
                            ReplaceOptions options) {
  fs::path folder = fs::path(path).parent_path();
  if (folder.empty())
    folder = ".";
  removeStaleFiles(folder);

  TemporaryFile file(folder);
  if (!file.create(options.isPrivate ? 0600 : 0666))
    return lastSystemError();
  if (struct stat old{}; stat(path.c_str(), &old) == 0 &&
                         fchmod(file.descriptor, old.st_mode & ALLPERMS) != 0)
    return lastSystemError();
  if (std::error_code error = write(file.descriptor))
    return error;
  if ((options.isDurable && fsync(file.descriptor) != 0) || !file.moveTo(path))
    return lastSystemError();

  // Not every file system can sync a folder, and either file is whole anyway.
  if (int entries =
          options.isDurable ? open(folder.c_str(), O_RDONLY | O_CLOEXEC) : -1;
      entries >= 0) {
    fsync(entries);
    close(entries);
  }
  return {};
}

} // namespace graphc::runtime

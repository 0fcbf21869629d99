#include "lib/jit/WatchedFile.h"

#include <sys/stat.h>

namespace graphc::trace {

WatchedFile::WatchedFile(std::string path)
    : name(std::move(path)), identity(identify()) {}

void WatchedFile::hold() {
  // Opening a pipe again would wait for another writer.
  if (identity == Identity{})
    return;
  if (FILE *file = std::fopen(name.c_str(), "re"))
    held.reset(file, [](FILE *open) { (void)std::fclose(open); });
}

WatchedFile::Identity WatchedFile::identify() const {
  struct stat file{};
  int result =
      held ? fstat(fileno(held.get()), &file) : stat(name.c_str(), &file);
  if (result != 0 || !S_ISREG(file.st_mode))
    return {};
  return {int64_t(file.st_dev), int64_t(file.st_ino), file.st_size,
          file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
}

} // namespace graphc::trace

#include "lib/support/MappedPages.h"

#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace graphc {
namespace {

struct Mappings {
  std::mutex mutex;
  /// The start of each, by its end.
  std::map<const char *, const char *, std::less<>> starts;
};

/// Never destroyed, since a static object may hold a file.
Mappings &mappings() {
  static auto *all = new Mappings;
  return *all;
}

} // namespace

std::shared_ptr<llvm::MemoryBuffer>
shareFile(std::unique_ptr<llvm::MemoryBuffer> file) {
  if (file->getBufferKind() != llvm::MemoryBuffer::MemoryBuffer_MMap)
    return file;
  {
    std::lock_guard lock(mappings().mutex);
    mappings().starts[file->getBufferEnd()] = file->getBufferStart();
  }
  return {file.release(), [](llvm::MemoryBuffer *mapped) {
            std::lock_guard lock(mappings().mutex);
            mappings().starts.erase(mapped->getBufferEnd());
            delete mapped;
          }};
}

void releasePages(const void *bytes, size_t count) {
  const char *first = static_cast<const char *>(bytes);
  std::lock_guard lock(mappings().mutex);
  auto found = mappings().starts.lower_bound(first + count);
  if (found == mappings().starts.end() || std::less()(first, found->second))
    return;
  // A mapping begins at a page, so rounding down stays inside it.
  size_t before = reinterpret_cast<uintptr_t>(first) % getpagesize();
  madvise(const_cast<char *>(first - before), before + count, MADV_DONTNEED);
}

} // namespace graphc

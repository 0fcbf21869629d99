#include "runtime/MappedFile.h"

#include <cerrno>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace graphc::runtime {
namespace {

Status lastError() {
  return fail(Code::InvalidModule, std::generic_category().message(errno));
}

Result<MappedFile> mapDescriptor(int descriptor) {
  struct stat facts{};
  if (fstat(descriptor, &facts) != 0)
    return lastError();
  if (!S_ISREG(facts.st_mode))
    return fail(Code::InvalidModule, "not a regular file");
  auto size = static_cast<size_t>(facts.st_size);
  if (size == 0)
    return MappedFile{};
  void *start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED)
    return lastError();
  return MappedFile{{static_cast<const std::byte *>(start), size},
                    {start, [size](void *mapped) { munmap(mapped, size); }}};
}

} // namespace

Result<MappedFile> mapFile(const std::string &path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return lastError();
  Result<MappedFile> file = mapDescriptor(descriptor);
  close(descriptor);
  return file;
}

} // namespace graphc::runtime

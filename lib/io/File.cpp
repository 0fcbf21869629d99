#include "lib/io/File.h"

#include "lib/support/Error.h"
#include "lib/support/MappedPages.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <unistd.h>

namespace fs = llvm::sys::fs;

namespace graphc::io {
namespace {

std::error_code writeAll(llvm::raw_fd_ostream &stream, Writer write) {
  write(stream);
  stream.flush();
  std::error_code error = stream.error();
  // A stream that is destroyed with an error pending ends the process.
  stream.clear_error();
  return error;
}

std::error_code writeInPlace(llvm::StringRef path, Writer write) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  return error ? error : writeAll(stream, write);
}

/// The new contents are written to a file without a name where the system has
/// them, so that a process which is killed meanwhile leaves nothing behind.
std::error_code replace(llvm::StringRef path, Writer write, bool durable) {
  llvm::SmallString<256> real, temporary;
  if (fs::real_path(path, real))
    real = path;
  std::string folder = llvm::sys::path::parent_path(real).str();
  if (folder.empty())
    folder = ".";
  temporary = folder;
  llvm::SmallString<32> name;
  fs::createUniquePath(".graphc-%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
  llvm::sys::path::append(temporary, name);

  constexpr int kFlags = O_WRONLY | O_CLOEXEC, kMode = 0666;
  int file = fs::is_directory("/proc/self/fd")
                 ? open(folder.c_str(), kFlags | O_TMPFILE, kMode)
                 : -1;
  bool isNamed = file < 0;
  if (isNamed)
    file = open(temporary.c_str(), kFlags | O_CREAT | O_EXCL, kMode);
  if (file < 0)
    return llvm::errnoAsErrorCode();
  llvm::scope_exit cleanUp([&] {
    close(file);
    unlink(temporary.c_str());
  });

  llvm::raw_fd_ostream stream(file, /*shouldClose=*/false);
  if (std::error_code error = writeAll(stream, write))
    return error;
  if (auto permissions = fs::getPermissions(real))
    if (std::error_code error = fs::setPermissions(file, *permissions))
      return error;
  if (durable && fsync(file) != 0)
    return llvm::errnoAsErrorCode();
  std::string self = fmt::format("/proc/self/fd/{}", file);
  if (!isNamed && linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary.c_str(),
                         AT_SYMLINK_FOLLOW) != 0)
    return llvm::errnoAsErrorCode();
  if (std::error_code error = fs::rename(temporary, real))
    return error;

  // Not every file system can sync a folder, and either file is whole anyway.
  if (int entries = durable ? open(folder.c_str(), O_RDONLY | O_CLOEXEC) : -1;
      entries >= 0) {
    fsync(entries);
    close(entries);
  }
  return {};
}

llvm::Error writeWith(llvm::StringRef path, Writer write, bool durable) {
  if (llvm::Error error = checkWritable(path))
    return error;
  bool special = fs::exists(path) && !fs::is_regular_file(path);
  if (auto error =
          special ? writeInPlace(path, write) : replace(path, write, durable))
    return makeError("{}: cannot write it: {}", path.str(), error.message());
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::shared_ptr<llvm::MemoryBuffer>>
readFile(llvm::StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!buffer)
    return makeError("{}: cannot read it: {}", path.str(),
                     buffer.getError().message());
  if ((*buffer)->getBufferSize() == 0)
    return makeError("{}: the file is empty", path.str());
  return shareFile(std::move(*buffer));
}

llvm::Error checkWritable(llvm::StringRef path) {
  if (fs::is_directory(path))
    return makeError("{}: cannot write it: it is a folder", path.str());
  llvm::StringRef folder = llvm::sys::path::parent_path(path);
  if (!folder.empty() && !fs::is_directory(folder))
    return makeError("{}: cannot write it: there is no folder {}", path.str(),
                     folder.str());
  return llvm::Error::success();
}

llvm::Error writeFile(llvm::StringRef path, llvm::StringRef bytes) {
  return writeFile(path, [&](llvm::raw_ostream &stream) { stream << bytes; });
}

llvm::Error writeFile(llvm::StringRef path, Writer write) {
  return writeWith(path, write, /*durable=*/false);
}

llvm::Error writeDurably(llvm::StringRef path,
                         llvm::ArrayRef<llvm::StringRef> pieces) {
  auto write = [&](llvm::raw_ostream &stream) {
    for (llvm::StringRef piece : pieces)
      stream << piece;
  };
  return writeWith(path, write, /*durable=*/true);
}

} // namespace graphc::io

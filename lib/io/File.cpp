#include "lib/io/File.h"

#include "lib/support/Error.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace fs = llvm::sys::fs;

namespace graphc::io {
namespace {

std::error_code writeAll(llvm::raw_fd_ostream &stream, llvm::StringRef bytes) {
  stream << bytes;
  stream.flush();
  std::error_code error = stream.error();
  // A stream that is destroyed with an error pending ends the process.
  stream.clear_error();
  return error;
}

std::error_code writeInPlace(llvm::StringRef path, llvm::StringRef bytes) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  return error ? error : writeAll(stream, bytes);
}

std::error_code replace(llvm::StringRef path, llvm::StringRef bytes) {
  llvm::SmallString<256> real;
  if (fs::real_path(path, real))
    real = path;
  llvm::SmallString<256> pattern = llvm::sys::path::parent_path(real);
  llvm::sys::path::append(pattern, ".graphc-%%%%%%%%");
  llvm::Expected<fs::TempFile> temporary = fs::TempFile::create(pattern);
  if (!temporary)
    return llvm::errorToErrorCode(temporary.takeError());

  llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
  std::error_code error = writeAll(stream, bytes);
  if (auto permissions = fs::getPermissions(real); permissions && !error)
    error = fs::setPermissions(temporary->FD, *permissions);
  if (error) {
    llvm::consumeError(temporary->discard());
    return error;
  }
  return llvm::errorToErrorCode(temporary->keep(real));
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
  return std::shared_ptr(std::move(*buffer));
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
  if (llvm::Error error = checkWritable(path))
    return error;
  bool special = fs::exists(path) && !fs::is_regular_file(path);
  if (auto error = special ? writeInPlace(path, bytes) : replace(path, bytes))
    return makeError("{}: cannot write it: {}", path.str(), error.message());
  return llvm::Error::success();
}

} // namespace graphc::io

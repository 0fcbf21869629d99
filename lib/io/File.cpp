#include "lib/io/File.h"

#include "lib/support/Error.h"
#include "lib/support/MappedPages.h"
#include "runtime/ReplaceFile.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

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

std::error_code replace(llvm::StringRef path, Writer write, bool durable) {
  llvm::SmallString<256> real;
  if (fs::real_path(path, real))
    real = path;
  auto fill = [&](int descriptor) {
    llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
    return writeAll(stream, write);
  };
  return runtime::replaceFile(std::string(real), fill, {.isDurable = durable});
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

// graphc cache
#include "runtime/Cache.h"
#include "tools/graphc/Commands.h"
#include "tools/graphc/Console.h"

#include <filesystem>

namespace fs = std::filesystem;

namespace graphc::cli {

// The user chooses the folder, and may keep other things there. Only the
// subfolder that graphc made is counted and cleared.
llvm::Error cacheCommand(const Options &options) {
  std::string root = runtime::cacheFolder();
  if (root.empty())
    return makeError("there is no cache: set GRAPHC_CACHE_DIR or HOME");
  fs::path folder = fs::path(root) / runtime::kPipelineCacheFolder;

  uint64_t files = 0, bytes = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code vanished;
    uint64_t size = entry->file_size(vanished);
    files += vanished ? 0 : 1;
    bytes += vanished ? 0 : size;
  }
  if (options.clear)
    fs::remove_all(folder, error);
  if (error && error != std::errc::no_such_file_or_directory)
    return makeError("{}: {}", folder.string(), error.message());
  print("{}: {}{} files, {}\n", root, options.clear ? "removed " : "", files,
        formatBytes(bytes));
  return llvm::Error::success();
}

} // namespace graphc::cli

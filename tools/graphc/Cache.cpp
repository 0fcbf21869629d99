// graphc cache
#include "runtime/Cache.h"
#include "lib/io/File.h"
#include "lib/tune/Store.h"
#include "tools/graphc/Commands.h"
#include "tools/graphc/Console.h"

#include <filesystem>

namespace fs = std::filesystem;

namespace graphc::cli {
namespace {

/// The user chooses the folder, and may keep other things there. Only the
/// subfolders that graphc made are counted and cleared.
constexpr std::array kSubfolders = {runtime::kPipelineCacheFolder,
                                    runtime::kProgramCacheFolder,
                                    tune::kTuningFolder};

struct Usage {
  uint64_t files = 0, bytes = 0;
};

/// Other processes may write and remove files meanwhile.
llvm::Error countAndClear(const fs::path &folder, bool clear, Usage &usage) {
  std::error_code error, ignored;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code vanished, kept;
    uint64_t size = entry->file_size(vanished);
    usage.files += vanished ? 0 : 1;
    usage.bytes += vanished ? 0 : size;
    if (clear)
      fs::remove_all(entry->path(), kept);
    if (kept && kept != std::errc::no_such_file_or_directory)
      return makeError("{}: {}", entry->path().string(), kept.message());
  }
  if (clear && !fs::is_symlink(folder, ignored) && fs::remove(folder, ignored))
    error.clear();
  if (error && error != std::errc::no_such_file_or_directory)
    return makeError("{}: {}", folder.string(), error.message());
  return llvm::Error::success();
}

void printTuning() {
  std::map<std::pair<std::string, std::string>, size_t> counts;
  for (const tune::Record &record : tune::loadAllRecords())
    ++counts[{record.device, record.driver}];
  for (const auto &[device, count] : counts)
    print("{} kernels are tuned for {} with {}\n", count, device.first,
          device.second);
}

llvm::Error exportTuning(const std::string &path) {
  std::vector<tune::Record> records = tune::loadAllRecords();
  GRAPHC_CHECK(io::writeFile(path, tune::exportRecords(records)));
  note("exported {} tuning results", records.size());
  return llvm::Error::success();
}

llvm::Error importTuning(const std::string &path) {
  GRAPHC_EXPECT(file, io::readFile(path));
  GRAPHC_EXPECT(count, inFile(path, tune::importRecords(file->getBuffer())));
  note("imported {} tuning results", count);
  return llvm::Error::success();
}

} // namespace

llvm::Error cacheCommand(const Options &options) {
  std::string root = runtime::cacheFolder();
  if (root.empty())
    return makeError("there is no cache: set GRAPHC_CACHE_DIR or HOME");
  if (!options.exportTo.empty())
    return exportTuning(options.exportTo);
  if (!options.importFrom.empty())
    return importTuning(options.importFrom);

  Usage usage;
  for (const char *subfolder : kSubfolders)
    GRAPHC_CHECK(
        countAndClear(fs::path(root) / subfolder, options.clear, usage));
  print("{}: {}{} files, {}\n", root, options.clear ? "removed " : "",
        usage.files, formatBytes(usage.bytes));
  printTuning();
  return llvm::Error::success();
}

} // namespace graphc::cli

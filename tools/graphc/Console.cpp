#include "tools/graphc/Console.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <atomic>

namespace graphc::cli {

void printJson(const llvm::json::Value &value) {
  llvm::outs() << llvm::formatv("{0:2}\n", value);
}

llvm::json::Value jsonText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

std::string formatBytes(uint64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1024;
  const char *prefix = "KMGT";
  for (; size >= 1024 && prefix[1]; ++prefix)
    size /= 1024;
  return fmt::format("{:.1f} {}iB", size, *prefix);
}

/// The one that is shown.
static std::atomic<Progress *> innermost = nullptr;

Progress::Progress(std::string activity)
    : activity(std::move(activity)), outer(innermost.exchange(this)) {
  ticker = std::thread(&Progress::show, this);
}

Progress::~Progress() {
  {
    std::lock_guard lock(mutex);
    finished = true;
  }
  wake.notify_one();
  ticker.join();
  innermost = outer;
}

void Progress::operator()(size_t done, size_t total) {
  std::lock_guard lock(mutex);
  count = fmt::format(" {}/{}", done, total);
}

void Progress::show() {
  constexpr const char *kClearLine = "\r\033[K";
  bool terminal = llvm::sys::Process::StandardErrIsDisplayed();
  std::chrono::milliseconds interval(terminal ? 300 : 10'000);
  Stopwatch stopwatch;
  bool shown = false;
  std::unique_lock lock(mutex);
  while (!wake.wait_for(lock, interval, [&] { return finished; })) {
    if (innermost != this)
      continue;
    std::string line = fmt::format("{}{} ({:.0f} s)", activity, count,
                                   stopwatch.milliseconds() / 1000);
    llvm::errs() << (terminal ? kClearLine + line : line + "\n");
    shown = terminal;
  }
  if (shown)
    llvm::errs() << kClearLine;
}

} // namespace graphc::cli

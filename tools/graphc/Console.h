// Results go to standard output; notes and progress to standard error.
#pragma once

#include "llvm/Support/JSON.h"
#include "llvm/Support/raw_ostream.h"

#include <fmt/format.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace graphc::cli {

template <typename... Args>
void print(fmt::format_string<Args...> format, Args &&...args) {
  llvm::outs() << fmt::format(format, std::forward<Args>(args)...);
}

template <typename... Args>
void note(fmt::format_string<Args...> format, Args &&...args) {
  llvm::errs() << "note: " << fmt::format(format, std::forward<Args>(args)...)
               << '\n';
}

void printJson(const llvm::json::Value &value);

/// A name from a file, which need not be valid UTF-8.
llvm::json::Value jsonText(llvm::StringRef text);

/// Such as `44.6 MiB`.
std::string formatBytes(uint64_t bytes);

class Stopwatch {
public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start)
        .count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

/// While it lives, standard error says what is being done: on one line of a
/// terminal, and elsewhere on a new line every ten seconds. Work that ends
/// quickly shows nothing, and one that is made meanwhile takes over.
class Progress {
public:
  explicit Progress(std::string activity);
  ~Progress();

  /// May be called from any thread.
  void operator()(size_t done, size_t total);

private:
  void show();

  std::string activity, count;
  Progress *outer;
  bool finished = false;
  std::mutex mutex;
  std::condition_variable wake;
  std::thread ticker;
};

} // namespace graphc::cli

// The processes that share out the programs.
//
// A worker process does all the work, and records each trial's verdict in
// memory that it shares with its parent. After a crash the parent adds that
// verdict and starts another worker, which replays the record to where the
// first one was. So a crash is shrunk like any other failure.
#pragma once

#include "tools/graphc-fuzz/Settings.h"
#include "tools/graphc-fuzz/Verdict.h"

#include <fmt/format.h>

#include <chrono>

namespace graphc::fuzz {

inline constexpr size_t kMostTrials = 1000;
/// The worker's exit status when it needs a new device.
inline constexpr int kRestart = 3;

/// What outlasts the workers of one job.
struct Record {
  const Options &options;
  std::chrono::steady_clock::time_point start;
  uint64_t job = 0, done = 0, failures = 0, limited = 0;
  Tally tally;
  /// The seconds of the longest first trial, and its seed.
  std::pair<double, uint64_t> slowest;
  /// The trials of the current seed, with the message of the last to fail.
  size_t trials = 0;
  Outcome outcomes[kMostTrials];
  char message[2000];
  enum : uint8_t { Starting, Preparing, Trying, Explaining } state = Starting;

  double elapsed() const {
    auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - start).count();
  }
  /// The current program, among those of all jobs.
  uint64_t position() const { return done * options.jobs + job; }
  uint64_t seed() const { return options.firstSeed + position(); }
  void add(const Verdict &verdict) {
    outcomes[trials++] = verdict.outcome;
    if (verdict.outcome == outcomes[0])
      std::snprintf(message, sizeof message, "%s", verdict.message.c_str());
  }
  void finishProgram() {
    ++done;
    trials = 0;
  }
};

template <typename... Args>
void print(fmt::format_string<Args...> format, Args &&...args) {
  fmt::print(format, std::forward<Args>(args)...);
  std::fflush(stdout);
}

/// Tries the job's remaining programs. False, with a message, if it cannot.
bool work(Record &record);

/// Runs all jobs and prints their summary. False after any failure.
bool runJobs(const Options &options);

/// Prints every op of the graph dialect, with how often the programs hold it.
void listOps(const Options &options);

} // namespace graphc::fuzz

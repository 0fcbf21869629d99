#include "tools/graphc-fuzz/Jobs.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <span>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace graphc::fuzz {
namespace {

/// The child ends with its parent.
pid_t forkDependent() {
  pid_t child = fork();
  if (child == 0)
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  return child;
}

/// Runs workers until one finishes. False if one could not do its work.
bool supervise(Record &record) {
  while (true) {
    record.state = Record::Starting;
    pid_t worker = forkDependent();
    if (worker == 0) {
      bool worked = work(record);
      record.state = Record::Starting;
      _exit(!worked);
    }
    int status = 0;
    if (worker < 0 || waitpid(worker, &status, 0) < 0)
      return false;
    if (record.state == Record::Starting)
      return status == 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) == kRestart)
      continue;
    std::string cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                            : "the process exited";
    if (record.state == Record::Trying) {
      record.add({Outcome::Crash, cause});
      continue;
    }
    if (record.state == Record::Preparing) {
      ++record.failures;
      print("seed {}: crash outside a trial: {}\n", record.seed(), cause);
    }
    record.finishProgram();
  }
}

/// False after any failure.
bool summarize(std::span<const Record> records) {
  auto sum = [&](auto field) {
    uint64_t total = 0;
    for (const Record &record : records)
      if constexpr (requires { record.*field; })
        total += record.*field;
      else
        total += record.tally.*field;
    return total;
  };
  auto [seconds, seed] =
      std::ranges::max_element(records, {}, &Record::slowest)->slowest;
  print("programs: {} from seed {} in {:.0f} s, {} of them beyond a limit\n"
        "kernels: {}\n"
        "runs: {}, and {} left out\n"
        "outputs: {}, {} of them compared sharply\n"
        "elements: {} exact, {} close, {} loose or unknown\n"
        "gradients: {} compared with differences\n"
        "slowest: seed {} in {:.1f} s\n"
        "failures: {}\n",
        sum(&Record::done), records[0].options.firstSeed, records[0].elapsed(),
        sum(&Record::limited), sum(&Tally::kernels), sum(&Tally::runs),
        sum(&Tally::skippedRuns), sum(&Tally::outputs),
        sum(&Tally::sharpOutputs), sum(&Tally::exact), sum(&Tally::close),
        sum(&Tally::loose), sum(&Tally::gradients), seed, seconds,
        sum(&Record::failures));
  return sum(&Record::failures) == 0;
}

} // namespace

bool runJobs(const Options &options) {
  void *shared =
      mmap(nullptr, sizeof(Record) * options.jobs, PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) {
    fmt::print(stderr, "error: cannot start {} jobs\n", options.jobs);
    return false;
  }
  std::span records(static_cast<Record *>(shared), options.jobs);
  auto start = std::chrono::steady_clock::now();
  bool failed = false;
  for (uint64_t job = 0; Record &record : records) {
    new (&record) Record{options, start, job++};
    pid_t supervisor = forkDependent();
    if (supervisor == 0)
      _exit(!supervise(record));
    failed |= supervisor < 0;
  }
  for (int status = 0; wait(&status) > 0;)
    failed |= status != 0;
  return !failed && summarize(records);
}

} // namespace graphc::fuzz

// graphc: runs a command, and turns any outcome into an exit status.
#include "tools/graphc/CommandLine.h"
#include "tools/graphc/Tuning.h"

#include <csignal>
#include <unistd.h>

using namespace graphc;
using namespace graphc::cli;

namespace {

constexpr int kFailure = 1;

llvm::Error perform(Invocation &invocation) {
  Options &options = invocation.options;
  if (options.tune)
    options.pipeline.tune = makeTuner(options.device, options.tuneSeconds);
  GRAPHC_CHECK(invocation.command(options));
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (error)
    return makeError("cannot write to standard output: {}", error.message());
  return llvm::Error::success();
}

[[noreturn]] void exitOutOfMemory() {
  llvm::errs() << "graphc: out of memory\n";
  std::_Exit(kFailure);
}

/// Large files are mapped, and a page that is no longer there is a bus error.
void exitOnLostPage(int, siginfo_t *facts, void *) {
  constexpr std::string_view message =
      "graphc: a file was cut short, or its disk failed, while it was being "
      "read\n"
      "note: to replace a file that is in use, write a new one and rename it\n";
  // Any other fault happens again, without this handler.
  if (facts->si_code != BUS_ADRERR)
    return;
  (void)!write(STDERR_FILENO, message.data(), message.size());
  std::_Exit(kFailure);
}

} // namespace

int main(int argc, char **argv) {
  std::set_new_handler(exitOutOfMemory);
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { exitOutOfMemory(); });
  // A file that grows past the process's limit then fails as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  struct sigaction onBusError{};
  onBusError.sa_sigaction = exitOnLostPage;
  onBusError.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGBUS, &onBusError, nullptr);

  std::variant<Invocation, int> parsed = parseCommandLine(argc, argv);
  auto *invocation = std::get_if<Invocation>(&parsed);
  if (!invocation)
    return *std::get_if<int>(&parsed);
  if (llvm::Error error = perform(*invocation)) {
    llvm::errs() << llvm::toString(std::move(error)) << '\n';
    return kFailure;
  }
  return 0;
}

#include "lib/jit/Compiling.h"

#include "lib/jit/Failure.h"
#include "lib/support/Interrupt.h"

#include "llvm/ADT/ScopeExit.h"

#include <future>

namespace graphc {
namespace {

constexpr std::chrono::milliseconds kPollingInterval{5};

std::atomic<bool> tunes = false;
trace::TuningBudget budget = 0;
thread_local const std::function<bool()> *scoped = nullptr;

} // namespace

void trace::checkBudget(const char *name, double seconds) {
  if (!(seconds >= 0))
    fail("{}: the time for tuning must be 0 seconds or more, not {}", name,
         seconds);
}

trace::TuningBudget *trace::processBudget() {
  return tunes ? &budget : nullptr;
}

void trace::runInterruptibly(llvm::function_ref<void()> work) {
  if (!scoped || !*scoped)
    return work();
  const std::function<bool()> &shouldStop = *scoped;
  if (!shouldStop()) {
    std::atomic<bool> stops = false;
    std::future<void> done = std::async(std::launch::async, [&] {
      Interrupt::ofThisThread().flag = &stops;
      work();
    });
    // However this block is left, `done` then waits for the work to end.
    llvm::scope_exit stop([&] { stops = true; });
    do {
      if (done.wait_for(kPollingInterval) == std::future_status::ready)
        return done.get();
    } while (!shouldStop());
  }
  throw Interrupted("compiling was interrupted");
}

void setTuning(bool on, double seconds) {
  trace::checkBudget("setTuning", seconds);
  budget = seconds;
  tunes = on;
}

bool tuning() { return tunes; }

InterruptScope::InterruptScope(std::function<bool()> shouldStop)
    : shouldStop(std::move(shouldStop)),
      outer(std::exchange(scoped, &this->shouldStop)) {}

InterruptScope::~InterruptScope() { scoped = outer; }

} // namespace graphc

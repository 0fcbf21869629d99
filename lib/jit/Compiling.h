// What is behind the switch for tuning, and behind interrupts.
#pragma once

#include "graphc/compiling.hpp"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <atomic>

namespace graphc::trace {

/// The seconds of tuning that are left.
using TuningBudget = std::atomic<double>;

/// Refuses a budget that is no length of time.
void checkBudget(const char *name, double seconds);
/// That of `setTuning`, or null while tuning is off.
TuningBudget *processBudget();

/// Programs of different modes are kept apart.
enum class Mode : uint8_t { Plain, Tuned, Validated };
inline constexpr size_t kModeCount = 3;

inline Mode modeFor(bool validates) {
  return validates ? Mode::Validated : tuning() ? Mode::Tuned : Mode::Plain;
}

/// Under an `InterruptScope`, `work` runs on another thread while this one
/// polls.
void runInterruptibly(llvm::function_ref<void()> work);

} // namespace graphc::trace

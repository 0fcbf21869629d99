// What a trial found, and how much it checked.
#pragma once

#include <cstdint>
#include <string>

namespace graphc::fuzz {

enum class Outcome : uint8_t {
  Passed,
  Limited, ///< Refused for a documented limit.
  Refused,
  Mismatch,
  Overrun,
  Violation,     ///< Of a rule that the simulator checks.
  DeviceFailure, ///< Validation messages too. The device is of no more use.
  Crash,
};

struct Verdict {
  Outcome outcome = Outcome::Passed;
  std::string message;
};

/// How much the comparisons could have noticed.
struct Sharpness {
  /// Results that have elements, and those of which most are exact or close.
  uint64_t outputs = 0, sharpOutputs = 0;
  /// An element is close if its radius is under a tenth of the magnitude that
  /// is usual in its tensor, and otherwise loose or unknown.
  uint64_t exact = 0, close = 0, loose = 0;
};

struct Tally : Sharpness {
  uint64_t kernels = 0, runs = 0, gradients = 0;
  /// Those that `predict` gave up on.
  uint64_t skippedRuns = 0;
};

} // namespace graphc::fuzz

// Compiles a case, runs it, and says what went wrong.
#pragma once

#include "runtime/Device.h"
#include "tools/graphc-fuzz/Case.h"
#include "tools/graphc-fuzz/Oracle.h"

namespace graphc::fuzz {

/// Damage to the IR between two phases, which shows that trials can fail.
enum class Fault : uint8_t {
  None,
  Fusion,  ///< A fusion loses an elementwise op.
  Layout,  ///< A transpose becomes a reshape.
  Arena,   ///< A temporary lies on one that is still needed.
  Edge,    ///< A tiled kernel's bounds checks are off by one.
  Overrun, ///< A temporary lies on the guard bytes behind its place.
  Barrier, ///< A barrier is dropped.
  Race,    ///< Kernels lose their barriers.
  Crash,   ///< A reduction ends the process.
};

/// Plants `fault`, if `phase`, which `module` has reached, is the one for it.
void plant(Fault fault, Phase phase, mlir::ModuleOp module);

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

struct Tally : Sharpness {
  uint64_t kernels = 0, runs = 0, gradients = 0;
  /// Those that `predict` gave up on.
  uint64_t skippedRuns = 0;
};

/// The program in `Phase::Optimized`, with the case's algorithms and configs.
llvm::Expected<compiler::Ir> optimize(const Case &subject);

/// Says how the gradients of the first loss differ from finite differences, on
/// the reference. Gives nothing if they agree, or if the loss is not smooth.
std::optional<std::string> checkGradients(const Case &subject, Tally &tally);

/// `device` is null unless the engine is Vulkan.
Verdict runTrial(const Case &subject, const runtime::Device *device,
                 Fault fault, Tally &tally);

} // namespace graphc::fuzz

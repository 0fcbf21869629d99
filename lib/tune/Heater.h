// Raises a GPU's clocks before anything is timed.
#pragma once

#include "lib/tune/Rig.h"

#include <chrono>

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace graphc::tune {

/// An idle H200 runs at a sixth of its clock, and light work does not raise it,
/// so this runs a large matrix product.
class Heater {
public:
  static runtime::Result<Heater> create(const runtime::Device &device,
                                        mlir::MLIRContext *context);

  /// Runs for longer after a longer pause.
  runtime::Status warm();

private:
  using Clock = std::chrono::steady_clock;
  explicit Heater(Rig rig) : rig(std::move(rig)) {}

  Rig rig;
  Clock::time_point lastRun;
};

} // namespace graphc::tune

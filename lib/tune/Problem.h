// The distinct fusions of a program that have something to choose.
#pragma once

#include "lib/emit/Emitter.h"
#include "runtime/Device.h"

namespace graphc::tune {

struct Problem {
  graph::FusionOp fusion() const { return uses.front(); }
  /// The anchor as text, or else the names of the ops.
  std::string describe() const;
  /// The error by which two right results may differ.
  double tolerance() const;

  std::vector<graph::FusionOp> uses;
  /// At least two; the first is the default.
  std::vector<emit::Config> candidates;
  std::string key;
};

/// Those with the most work come first. Fusions that have a `config`, or that
/// no kernel can compute, are left out; the latter with a diagnostic.
std::vector<Problem> findProblems(mlir::ModuleOp module,
                                  const runtime::DeviceInfo &device);

} // namespace graphc::tune

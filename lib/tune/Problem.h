// The distinct fusions and contractions of a program that have something to
// choose.
#pragma once

#include "lib/emit/Emitter.h"
#include "runtime/Device.h"

namespace graphc::tune {

/// The emitter's name in a choice of algorithm, and that of its one setting.
/// The second is for a contraction whose right operand is a constant.
inline constexpr llvm::StringLiteral kAlgorithmChoice = "algorithm",
                                     kWeightedChoice = "algorithm with weights";

struct Problem {
  graph::FusionOp fusion() const { return uses.front(); }
  /// The anchor as text, or else the names of the ops.
  std::string describe() const;
  /// The error by which two right results may differ.
  double tolerance() const;

  bool choosesAlgorithm() const { return !contractions.empty(); }
  size_t useCount() const { return std::max(uses.size(), contractions.size()); }
  void apply(const emit::Config &winner) const;

  std::vector<graph::FusionOp> uses;
  /// In a choice of algorithm, the ops that it is for. The one use is then a
  /// fusion outside the program, around a copy of them and their epilogue.
  std::vector<mlir::Operation *> contractions;
  std::shared_ptr<mlir::OwningOpRef<graph::FusionOp>> copy;
  /// The input that is a weight, if the program has too many for a GPU's cache
  /// to hold, so that the kernel must be timed reading it from memory.
  std::optional<size_t> coldInput;
  /// At least two; the first is the default.
  std::vector<emit::Config> candidates;
  std::string key;
};

/// Those with the most work come first. Ops that have an `algorithm` and
/// fusions that have a `config`, or that no kernel can compute, are left out;
/// the latter with a diagnostic.
std::vector<Problem> findProblems(mlir::ModuleOp module,
                                  const runtime::DeviceInfo &device);

} // namespace graphc::tune

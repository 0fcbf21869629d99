// Variants of a program that show what each of its kernels computes.
#pragma once

#include "dialects/graph/SourceNodes.h"
#include "lib/compiler/Ir.h"

namespace graphc::compiler {

/// One result of one kernel.
struct Probe {
  /// The output of the probed program that holds it.
  size_t output;
  std::string kernel;
  std::vector<graph::SourceNode> nodes;
};

struct ProbedProgram {
  /// In `Phase::Optimized`, with the fusions that it has without probes.
  Ir fused;
  /// The same in `Phase::Kernel`.
  Ir kernels;
  /// In the order in which the kernels run.
  std::vector<Probe> probes;
};

/// Makes the result of every fusion an output.
llvm::Expected<ProbedProgram> addProbes(const Ir &program, const Target &target,
                                        const PipelineOptions &options);

/// A copy of a fused program with f32 in place of all f16, in its inputs too.
/// For the reference interpreter, it undoes the f16 policy, but for the
/// rounding of weights.
Ir widenHalves(const Ir &fused);

} // namespace graphc::compiler

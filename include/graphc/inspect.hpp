// Looking into programs: their IR, their special values and their time.
#pragma once

#include "graphc/tensor.hpp"

#include <functional>

namespace graphc {

/// The forms that a program takes, as for `graphc compile --emit`.
enum class Stage : std::uint8_t { Graph, Optimized, Kernel, Schedule, Dot };

/// The MLIR text of the programs that reading `tensors` now would run, or for
/// `Dot` a Graphviz picture of each one's kernels.
GRAPHC_EXPORT std::string explain(const std::vector<Tensor> &tensors,
                                  Stage stage = Stage::Graph);

/// While validation is on, in any thread, work that makes a NaN or an infinity
/// throws an Error that names the operation. It is off by default, and slow.
GRAPHC_EXPORT void setValidation(bool on);
GRAPHC_EXPORT bool validation();

struct Timing {
  double medianMs = 0, minMs = 0, maxMs = 0;
};

/// Times `runs` calls of `work`, after one that compiles. Each lasts until the
/// tensors that it returns are computed. Validation is off in this thread
/// meanwhile.
GRAPHC_EXPORT Timing benchmark(const std::function<std::vector<Tensor>()> &work,
                               int runs = 20);

} // namespace graphc

// Every tensor that a training run changes, by name.
#pragma once

#include "graphc/tensor.hpp"

#include <map>
#include <string>

namespace graphc {

using NamedTensors = std::map<std::string, Tensor>;

/// It may be an argument and a result of a `jit` function. Any part may be
/// empty.
struct TrainingState {
  /// What is learned.
  NamedTensors parameters;
  /// What layers update themselves, such as running statistics.
  NamedTensors buffers;
  /// What `Optimizer::start` adds: "SLOT.PARAMETER" has the shape of that
  /// parameter, but "step.PARAMETER" and a name without a dot are scalars.
  NamedTensors optimizer;
  /// Keys of `graphc::random`. A `Trainer` draws from "key".
  NamedTensors random;

  template <typename F>
  void visit(F &&f) {
    f("parameters", parameters), f("buffers", buffers);
    f("optimizer", optimizer), f("random", random);
  }
};

/// Adds `rows` to the end of a parameter's first axis. The optimiser's state
/// for them starts from zero.
GRAPHC_EXPORT void appendRows(TrainingState &state, const std::string &name,
                              Tensor rows);
/// Keeps the rows of a parameter that `indices` lists, in that order and with
/// their optimiser state. It removes rows, or repeats them.
GRAPHC_EXPORT void keepRows(TrainingState &state, const std::string &name,
                            Tensor indices);

} // namespace graphc

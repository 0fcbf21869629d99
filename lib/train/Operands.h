// What the training library does to its operands: look-ups, checks, widening.
#pragma once

#include "graphc/ops.hpp"
#include "graphc/training_state.hpp"
#include "lib/jit/Failure.h"

#include <cmath>

namespace graphc::train {

using trace::fail;
using trace::quote;

/// The entry of `TrainingState::random` that layers draw from.
inline constexpr const char *kKey = "key";

/// In `TrainingState::optimizer`, this and a parameter's name count the updates
/// of its moments, if they have missed some of those that "step" counts.
inline constexpr const char *kOwnStep = "step.";

/// `f32[2, 3]`.
inline std::string describe(const Tensor &tensor) {
  return toString(tensor.dtype()) + quote(tensor.shape());
}

/// To f32, unless it is f64.
inline Tensor widen(Tensor x) {
  DType dtype = std::max(x.dtype(), DType::F32);
  return astype(std::move(x), dtype);
}

/// The first few, in quotation marks.
std::string listNames(const std::vector<std::string> &names);

/// The error says that `call` found no such `kind`, and offers the closest.
const Tensor &lookUp(const NamedTensors &tensors, const std::string &name,
                     const char *call, const char *kind);

/// Refuses a setting outside `low` to `high`, and NaN.
void requireWithin(const char *call, const char *setting, double value,
                   double low, double high = INFINITY);

} // namespace graphc::train

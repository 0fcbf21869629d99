// Changes the rows of a parameter together with its optimiser state.
#include "graphc/ops.hpp"
#include "lib/train/Operands.h"

using namespace graphc::train;

namespace graphc {
namespace {

const Tensor &parameterWithRows(const char *call, const TrainingState &state,
                                const std::string &name) {
  const Tensor &parameter = lookUp(state.parameters, name, call, "parameter");
  if (parameter.ndim() == 0)
    fail("{}: the parameter \"{}\" has no axes", call, name);
  return parameter;
}

/// Gives the parameter a new value, and applies `change` to each of its slots.
void replace(TrainingState &state, const std::string &name, Tensor parameter,
             llvm::function_ref<Tensor(const Tensor &)> change) {
  NamedTensors changed;
  for (const auto &[key, slot] : state.optimizer)
    if (size_t dot = key.find('.'); dot != std::string::npos &&
                                    key.substr(dot + 1) == name &&
                                    !key.starts_with(kOwnStep))
      changed[key] = change(slot);
  for (auto &[key, slot] : changed)
    state.optimizer[key] = std::move(slot);
  state.parameters[name] = std::move(parameter);
}

} // namespace

void appendRows(TrainingState &state, const std::string &name, Tensor rows) {
  const Tensor &parameter = parameterWithRows("appendRows", state, name);
  Tensor added = astype(std::move(rows), parameter.dtype());
  if (added.ndim() != parameter.ndim() ||
      llvm::ArrayRef(added.shape()).drop_front() !=
          llvm::ArrayRef(parameter.shape()).drop_front())
    fail("appendRows: {} are not rows of the parameter \"{}\", which is {}",
         quote(added.shape()), name, quote(parameter.shape()));
  replace(state, name, concatenate({parameter, added}),
          [&](const Tensor &slot) {
            return concatenate({slot, zerosLike(added)});
          });
}

void keepRows(TrainingState &state, const std::string &name, Tensor indices) {
  Tensor kept = std::move(indices);
  const Tensor &parameter = parameterWithRows("keepRows", state, name);
  if (kept.ndim() != 1 || !isInteger(kept.dtype()))
    fail("keepRows: the indices must be a vector of integers, not {}",
         describe(kept));
  replace(state, name, take(parameter, kept, 0),
          [&](const Tensor &slot) { return take(slot, kept, 0); });
}

} // namespace graphc

// Optimisers with PyTorch's arithmetic, and schedules for their rates.
#pragma once

#include "graphc/training_state.hpp"

#include <functional>
#include <optional>
#include <variant>

namespace graphc {

/// In `Sgd` and `Adam`, weight decay is added to the gradient.
struct Sgd {
  double momentum = 0, weightDecay = 0;
  bool nesterov = false;
};

struct Adam {
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, weightDecay = 0;
};

/// Its weight decay shrinks the parameter itself.
struct AdamW {
  double beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, weightDecay = 0.01;
};

/// The parameters whose names match a shell pattern, such as "*.bias".
struct ParameterGroup {
  std::string pattern;
  /// A factor of the learning rate. 0 freezes them.
  double rate = 1;
  /// In place of the optimiser's.
  std::optional<double> weightDecay = {};
};

/// Keeps small f16 gradients from vanishing. A step whose gradients overflow
/// changes no parameter and multiplies the scale by `backoff`; `interval` good
/// steps in a row multiply it by `growth`.
struct LossScaling {
  double initial = 65536, growth = 2, backoff = 0.5;
  std::int32_t interval = 2000;
};

struct OptimizerOptions {
  /// Bounds the L2 norm of all gradients together, and then each element.
  std::optional<double> clipNorm = {}, clipValue = {};
  /// A parameter belongs to the first group that matches it.
  std::vector<ParameterGroup> groups = {};
  std::optional<LossScaling> lossScaling = {};
};

/// Settings alone: what changes is in a `TrainingState`. Its methods only add
/// to the trace, so under `jit` they join the program of the gradients.
class GRAPHC_EXPORT Optimizer {
public:
  using Rule = std::variant<Sgd, Adam, AdamW>;

  Optimizer(Rule rule, OptimizerOptions options = {});

  const Rule &rule() const { return ownRule; }
  const OptimizerOptions &options() const { return ownOptions; }

  /// Adds what `state.optimizer` lacks for `state.parameters`, and keeps the
  /// rest. Beside the moments there is "step", which counts updates; with loss
  /// scaling, "loss_scale"; and with that or `clipNorm`, "gradient_norm".
  /// Where Adam's moments have missed updates, "step.PARAMETER" counts theirs.
  void start(TrainingState &state) const;
  /// Whether `update` changes that parameter.
  bool trains(const std::string &name) const;
  /// What to differentiate: `loss` times the loss scale, if there is one.
  Tensor scaled(const TrainingState &state, Tensor loss) const;
  /// One step, with the gradients of the scaled loss. After an error, `state`
  /// is unchanged.
  void update(TrainingState &state, NamedTensors gradients, Tensor rate) const;

private:
  Rule ownRule;
  OptimizerOptions ownOptions;
};

/// The learning rate for a step, counted from 0.
using Schedule = std::function<double(std::int64_t)>;

namespace schedules {

/// These two go from `first` to `last` in `steps`, and stay there.
GRAPHC_EXPORT Schedule linear(double first, std::int64_t steps,
                              double last = 0);
GRAPHC_EXPORT Schedule cosine(double first, std::int64_t steps,
                              double last = 0);
/// Multiplies the rate by `factor` after each `steps`.
GRAPHC_EXPORT Schedule exponential(double first, double factor,
                                   std::int64_t steps = 1);
/// Rises in `steps` equal parts to the first rate of `then`, which follows.
GRAPHC_EXPORT Schedule warmUp(std::int64_t steps, Schedule then);

} // namespace schedules
} // namespace graphc

// An update is one kernel for each parameter, which widens, unscales and clips
// the gradient and writes the parameter and its moments. One more reduction for
// each gives the norm, and with it tells whether any gradient overflowed.
#include "graphc/optimizer.hpp"

#include "graphc/ops.hpp"
#include "graphc/read.hpp"
#include "lib/jit/Node.h"
#include "lib/train/Operands.h"

#include <fnmatch.h>

using namespace graphc::train;

namespace graphc {
namespace {

constexpr const char *kStep = "step", *kNorm = "gradient_norm",
                     *kScale = "loss_scale", *kGoodSteps = "good_steps";
constexpr const char *kVelocity = "momentum_buffer.", *kMean = "exp_avg.",
                     *kSquares = "exp_avg_sq.";

/// `Adam` and `AdamW` have the same settings.
std::optional<Adam> adamOf(const Optimizer::Rule &rule) {
  if (const auto *adam = std::get_if<Adam>(&rule))
    return *adam;
  if (const auto *adam = std::get_if<AdamW>(&rule))
    return Adam{adam->beta1, adam->beta2, adam->epsilon, adam->weightDecay};
  return std::nullopt;
}

std::vector<const char *> slotsOf(const Optimizer::Rule &rule) {
  if (adamOf(rule))
    return {kMean, kSquares};
  if (std::get<Sgd>(rule).momentum != 0)
    return {kVelocity};
  return {};
}

double decayOf(const Optimizer::Rule &rule) {
  return std::visit([](const auto &own) { return own.weightDecay; }, rule);
}

bool matches(const ParameterGroup &group, const std::string &name) {
  return fnmatch(group.pattern.c_str(), name.c_str(), 0) == 0;
}

ParameterGroup groupOf(const OptimizerOptions &options,
                       const std::string &name) {
  for (const ParameterGroup &group : options.groups)
    if (matches(group, name))
      return group;
  return {};
}

bool needsNorm(const OptimizerOptions &options) {
  return options.clipNorm || options.lossScaling;
}

const Tensor &stateNamed(const TrainingState &state, const std::string &name) {
  auto found = state.optimizer.find(name);
  if (found == state.optimizer.end())
    fail("Optimizer: the state lacks \"{}\"\nnote: call start first, and again "
         "after adding a parameter",
         name);
  return found->second;
}

/// Gives their own count of steps to moments that `optimizer` leaves alone, so
/// that they resume where they stopped.
void pauseIdleMoments(const Optimizer &optimizer, TrainingState &state) {
  bool isAdam = adamOf(optimizer.rule()).has_value();
  for (const auto &[name, parameter] : state.parameters)
    if (state.optimizer.contains(kMean + name) &&
        !(isAdam && optimizer.trains(name)))
      state.optimizer.try_emplace(kOwnStep + name, stateNamed(state, kStep));
}

/// It waits for the count of steps, which under `jit` is not known.
bool mayHaveStepped(const TrainingState &state) {
  auto step = state.optimizer.find(kStep);
  return step != state.optimizer.end() &&
         (trace::nodeOf(step->second).isAbstract ||
          read(step->second).item<int64_t>() != 0);
}

/// Adam's corrections of the bias in its two averages.
struct Corrections {
  Tensor mean, root;
};

Corrections correctionsAt(const Adam &adam, const Tensor &step) {
  // 1 - beta^step, which would lose half its digits if it were written so.
  auto share = [&](double beta) {
    return -expm1(astype(step, DType::F32) * std::max(std::log(beta), -1e3));
  };
  return {1.0 / share(adam.beta1), rsqrt(share(adam.beta2))};
}

/// One step, which turns `before` into `after`.
class Update {
public:
  Update(const Optimizer &optimizer, const TrainingState &before,
         NamedTensors gradients, Tensor rate);

  TrainingState after;

private:
  void measure(const NamedTensors &gradients);
  void adaptScale(const LossScaling &scaling);
  void apply(const std::string &name, Tensor gradient);
  Tensor directionOfSgd(const std::string &name, const Tensor &gradient);
  Tensor directionOfAdam(const std::string &name, const Tensor &gradient);

  /// Each value is one operand of the program, however many kernels read it.
  const Tensor &number(double value) {
    return numbers.try_emplace(value, value).first->second;
  }
  /// Assigns, unless the step is skipped.
  const Tensor &commit(Tensor &target, Tensor value) {
    return target = isFinite.isDefined()
                        ? where(isFinite, std::move(value), target)
                        : std::move(value);
  }
  Tensor &slot(const char *kind, const std::string &name);

  const Optimizer::Rule &rule;
  const OptimizerOptions &options;
  const std::optional<Adam> adam;
  std::map<double, Tensor> numbers;
  Tensor rate;
  /// These two stay undefined where no option needs them.
  Tensor isFinite, gradientFactor;
  /// For the moments that have had every update.
  Corrections shared;
};

Update::Update(const Optimizer &optimizer, const TrainingState &before,
               NamedTensors gradients, Tensor rate)
    : after(before), rule(optimizer.rule()), options(optimizer.options()),
      adam(adamOf(rule)), rate(astype(std::move(rate), DType::F32)) {
  if (needsNorm(options))
    measure(gradients);
  // Again, since another optimiser may have added moments after `start`.
  pauseIdleMoments(optimizer, after);
  Tensor step = stateNamed(after, kStep) + 1;
  if (adam)
    shared = correctionsAt(*adam, step);
  commit(after.optimizer[kStep], step);
  for (auto &[name, gradient] : gradients)
    apply(name, std::move(gradient));
}

void Update::measure(const NamedTensors &gradients) {
  // Stacked, since a chain of additions would make each sum wait for the last.
  std::vector<Tensor> sums;
  for (const auto &[name, gradient] : gradients)
    sums.push_back(sum(square(astype(gradient, DType::F32))));
  Tensor norm = sqrt(sum(stack(std::move(sums))));
  if (options.lossScaling) {
    isFinite = isfinite(norm);
    // As it waits for the norm, no part of an update joins an earlier kernel.
    Tensor unscale = 1.0 / stateNamed(after, kScale);
    gradientFactor = where(isFinite, unscale, 0.0);
    norm *= unscale;
    adaptScale(*options.lossScaling);
  }
  if (options.clipNorm) {
    Tensor shrink = minimum(*options.clipNorm / (norm + 1e-6), 1.0);
    gradientFactor =
        gradientFactor.isDefined() ? gradientFactor * shrink : shrink;
  }
  after.optimizer[kNorm] = std::move(norm);
}

void Update::adaptScale(const LossScaling &scaling) {
  Tensor scale = stateNamed(after, kScale);
  Tensor good = where(isFinite, stateNamed(after, kGoodSteps) + 1, 0);
  Tensor grows = good >= scaling.interval;
  Tensor next = scale * where(isFinite, where(grows, scaling.growth, 1.0),
                              scaling.backoff);
  // It could never come back from zero or infinity.
  after.optimizer[kScale] =
      where((next >= 0x1p-64) & (next <= 0x1p64), next, scale);
  after.optimizer[kGoodSteps] = where(grows, 0, good);
}

Tensor &Update::slot(const char *kind, const std::string &name) {
  const Tensor &value = stateNamed(after, kind + name);
  if (const Tensor &parameter = after.parameters[name];
      value.shape() != parameter.shape())
    fail("update: the parameter \"{}\" is {}, but its state is {}\nnote: "
         "appendRows and keepRows change both",
         name, quote(parameter.shape()), quote(value.shape()));
  return after.optimizer[kind + name];
}

void Update::apply(const std::string &name, Tensor gradient) {
  Tensor &parameter = after.parameters[name];
  ParameterGroup group = groupOf(options, name);
  double decay = group.weightDecay.value_or(decayOf(rule));
  bool isDecoupled = std::holds_alternative<AdamW>(rule);

  gradient = astype(std::move(gradient), parameter.dtype());
  if (gradientFactor.isDefined())
    gradient *= gradientFactor;
  if (std::optional<double> bound = options.clipValue)
    gradient = clip(std::move(gradient), number(-*bound), number(*bound));
  if (decay != 0 && !isDecoupled)
    gradient += parameter * number(decay);
  Tensor direction =
      adam ? directionOfAdam(name, gradient) : directionOfSgd(name, gradient);
  if (decay != 0 && isDecoupled)
    direction += parameter * number(decay);
  Tensor stride = group.rate == 1 ? rate : rate * number(group.rate);
  commit(parameter, parameter - std::move(direction) * std::move(stride));
}

Tensor Update::directionOfSgd(const std::string &name, const Tensor &gradient) {
  const Sgd &sgd = std::get<Sgd>(rule);
  if (sgd.momentum == 0)
    return gradient;
  Tensor &velocity = slot(kVelocity, name);
  commit(velocity, velocity * number(sgd.momentum) + gradient);
  return sgd.nesterov ? gradient + velocity * number(sgd.momentum) : velocity;
}

Tensor Update::directionOfAdam(const std::string &name,
                               const Tensor &gradient) {
  Tensor &mean = slot(kMean, name), &squares = slot(kSquares, name);
  commit(mean, mean + (gradient - mean) * number(1 - adam->beta1));
  commit(squares, squares * number(adam->beta2) +
                      square(gradient) * number(1 - adam->beta2));
  Corrections factors = shared;
  if (auto own = after.optimizer.find(kOwnStep + name);
      own != after.optimizer.end()) {
    if (own->second.ndim() != 0)
      fail("update: \"{}\" must be a scalar, not {}", own->first,
           describe(own->second));
    Tensor step = own->second + 1;
    factors = correctionsAt(*adam, step);
    commit(own->second, std::move(step));
  }
  return mean * factors.mean /
         (sqrt(squares) * factors.root + number(adam->epsilon));
}

} // namespace

Optimizer::Optimizer(Rule rule, OptimizerOptions options)
    : ownRule(rule), ownOptions(std::move(options)) {
  constexpr const char *call = "Optimizer";
  requireWithin(call, "weightDecay", decayOf(rule), 0);
  if (std::optional<Adam> adam = adamOf(rule)) {
    for (double beta : {adam->beta1, adam->beta2})
      if (!(beta >= 0 && beta < 1))
        fail("Optimizer: a beta must be at least 0 and below 1, not {}", beta);
    requireWithin(call, "epsilon", adam->epsilon, 0);
  } else {
    const Sgd &sgd = std::get<Sgd>(rule);
    requireWithin(call, "momentum", sgd.momentum, 0);
    if (sgd.nesterov && sgd.momentum == 0)
      fail("Optimizer: nesterov needs a momentum");
  }
  for (std::optional<double> bound :
       {ownOptions.clipNorm, ownOptions.clipValue})
    if (bound && !(*bound > 0))
      fail("Optimizer: gradients cannot be clipped to {}", *bound);
  for (const ParameterGroup &group : ownOptions.groups) {
    requireWithin(call, "a group's rate", group.rate, 0);
    requireWithin(call, "a group's weightDecay", group.weightDecay.value_or(0),
                  0);
  }
  if (const std::optional<LossScaling> &scaling = ownOptions.lossScaling) {
    requireWithin(call, "the loss scale", scaling->initial, 0x1p-64, 0x1p64);
    requireWithin(call, "the loss scale's growth", scaling->growth, 1);
    requireWithin(call, "the loss scale's backoff", scaling->backoff, 0, 1);
    requireWithin(call, "the loss scale's interval", scaling->interval, 1);
  }
}

bool Optimizer::trains(const std::string &name) const {
  return groupOf(ownOptions, name).rate != 0;
}

void Optimizer::start(TrainingState &state) const {
  for (const ParameterGroup &group : ownOptions.groups)
    if (llvm::none_of(state.parameters, [&](const auto &entry) {
          return matches(group, entry.first);
        }))
      fail("Optimizer: the pattern \"{}\" matches no parameter", group.pattern);

  NamedTensors fresh;
  std::vector<std::string> begun;
  std::optional<Device> device;
  for (const auto &[name, parameter] : state.parameters) {
    if (!trains(name))
      continue;
    if (parameter.dtype() < DType::F32)
      fail("Optimizer: the parameter \"{}\" is {}, but only f32 and f64 can be "
           "trained\nnote: for mixed precision, convert it where it is used",
           name, toString(parameter.dtype()));
    device = parameter.device();
    for (const char *kind : slotsOf(ownRule))
      fresh[kind + name] = zerosLike(parameter);
    if (adamOf(ownRule) && !state.optimizer.contains(kMean + name))
      begun.push_back(name);
  }
  if (!device)
    fail("Optimizer: there is no parameter to train");
  fresh[kStep] = zeros({}, DType::I32, *device);
  if (needsNorm(ownOptions))
    fresh[kNorm] = zeros({}, DType::F32, *device);
  if (ownOptions.lossScaling) {
    fresh[kScale] =
        full({}, ownOptions.lossScaling->initial, DType::F32, *device);
    fresh[kGoodSteps] = zeros({}, DType::I32, *device);
  }
  bool isLate = !begun.empty() && mayHaveStepped(state);
  for (const std::string &name : begun) {
    state.optimizer.erase(kOwnStep + name);
    if (isLate)
      fresh[kOwnStep + name] = zeros({}, DType::I32, *device);
  }
  state.optimizer.merge(fresh);
  pauseIdleMoments(*this, state);
}

Tensor Optimizer::scaled(const TrainingState &state, Tensor loss) const {
  if (!ownOptions.lossScaling)
    return loss;
  return std::move(loss) * stateNamed(state, kScale);
}

void Optimizer::update(TrainingState &state, NamedTensors gradients,
                       Tensor rate) const {
  if (rate.ndim() != 0)
    fail("update: the rate must be a scalar, not {}", describe(rate));
  NamedTensors used = std::move(gradients);
  for (const auto &[name, gradient] : used)
    if (const Tensor &parameter =
            lookUp(state.parameters, name, "update", "parameter");
        gradient.shape() != parameter.shape())
      fail("update: the parameter \"{}\" is {}, but its gradient is {}", name,
           quote(parameter.shape()), quote(gradient.shape()));
  for (const auto &[name, parameter] : state.parameters) {
    if (trains(name))
      lookUp(used, name, "update", "gradient for");
    else
      used.erase(name);
  }
  state = Update(*this, state, std::move(used), std::move(rate)).after;
}

} // namespace graphc

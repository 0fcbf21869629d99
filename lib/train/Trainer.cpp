#include "graphc/trainer.hpp"

#include "graphc/function.hpp"
#include "graphc/grad.hpp"
#include "graphc/random.hpp"
#include "lib/train/Operands.h"

using namespace graphc::train;

namespace graphc {
namespace {

using Tensors = std::vector<Tensor>;

Tensors resultsOf(const Objective &objective, const Layers &layers,
                  Tensors batch) {
  Tensors results = objective(layers, std::move(batch));
  if (results.empty() || results[0].ndim() != 0 || !isFloat(results[0].dtype()))
    fail("Trainer: the objective's first result is the loss, which must be a "
         "float without axes, not {}",
         results.empty() ? "nothing" : describe(results[0]));
  return results;
}

Optimizer withLossScaling(const Optimizer &optimizer, DType precision) {
  OptimizerOptions options = optimizer.options();
  if (precision == DType::F16 && !options.lossScaling)
    options.lossScaling.emplace();
  return {optimizer.rule(), std::move(options)};
}

/// Without the counts that depend on when each parameter was trained.
NamedTensors withoutOwnSteps(NamedTensors optimizer) {
  std::erase_if(optimizer, [](const auto &entry) {
    return entry.first.starts_with(kOwnStep);
  });
  return optimizer;
}

/// Refuses a part of a checkpoint that belongs to another kind of run.
void requireAlike(const std::string &path, const char *kind,
                  const NamedTensors &own, const NamedTensors &loaded) {
  auto requireAll = [&](const NamedTensors &some, const NamedTensors &others,
                        const char *lacker) {
    std::vector<std::string> names;
    for (const auto &[name, tensor] : some)
      if (!others.contains(name))
        names.push_back(name);
    if (!names.empty())
      fail("{}: among its {}, {} lacks {}", path, kind, lacker,
           listNames(names));
  };
  requireAll(own, loaded, "the checkpoint");
  requireAll(loaded, own, "this trainer");
  for (const auto &[name, tensor] : own) {
    const Tensor &other = loaded.at(name);
    size_t rows = std::min<size_t>(tensor.ndim(), 1);
    if (other.dtype() != tensor.dtype() || other.ndim() != tensor.ndim() ||
        llvm::ArrayRef(other.shape()).drop_front(rows) !=
            llvm::ArrayRef(tensor.shape()).drop_front(rows))
      fail("{}: \"{}\" is {} in the checkpoint, but {} in this trainer", path,
           name, describe(other), describe(tensor));
  }
}

} // namespace

TrainingState initialize(const Objective &objective, Tensors batch,
                         uint64_t seed) {
  // Under `jit`, the network itself is never run.
  auto make = jit([&](Tensor key, Tensors inputs) {
    Layers layers({.random = {{kKey, std::move(key)}}}, Mode::Initialize);
    objective(layers, std::move(inputs));
    return layers.state();
  });
  Device device = batch.empty() ? Device() : batch[0].device();
  auto [first, next] = random::split(random::key(seed, device));
  TrainingState state = make(std::move(first), std::move(batch));
  // Nothing is then drawn if a file replaces every tensor before it is used.
  state.random[kKey] = std::move(next);
  return state;
}

struct [[gnu::visibility("hidden")]] Trainer::Run {
  Run(Objective objective, TrainingState state, Optimizer optimizer,
      DType precision)
      : objective(std::move(objective)), state(std::move(state)),
        optimizer(std::move(optimizer)), precision(precision) {}

  std::pair<TrainingState, Tensors> traceStep(TrainingState before,
                                              Tensors batch, Tensor rate) const;
  Device device() const { return state.parameters.begin()->second.device(); }

  const Objective objective;
  TrainingState state;
  const Optimizer optimizer;
  const DType precision;
  int64_t steps = 0;

  const std::function<std::pair<TrainingState, Tensors>(TrainingState, Tensors,
                                                        double)>
      step = jit([this](TrainingState before, Tensors batch, Tensor rate) {
        return traceStep(std::move(before), std::move(batch), std::move(rate));
      });
  const std::function<Tensors(TrainingState, Tensors)> evaluate =
      jit([this](TrainingState now, Tensors batch) {
        return resultsOf(objective, {std::move(now), Mode::Evaluate, precision},
                         std::move(batch));
      });
};

std::pair<TrainingState, Tensors> Trainer::Run::traceStep(TrainingState before,
                                                          Tensors batch,
                                                          Tensor rate) const {
  NamedTensors trained = before.parameters;
  std::erase_if(trained, [&](const auto &entry) {
    return !optimizer.trains(entry.first);
  });
  auto forward = [&](NamedTensors parameters) {
    TrainingState own = before;
    parameters.merge(own.parameters);
    own.parameters = std::move(parameters);
    Layers layers(std::move(own), Mode::Train, precision);
    Tensors results = resultsOf(objective, layers, batch);
    Tensor loss = optimizer.scaled(before, widen(results[0]));
    return std::pair(loss, std::tuple(results, layers.state().buffers,
                                      layers.state().random));
  };
  auto [value, gradients] = valueAndGrad(forward)(std::move(trained));
  Tensors results;
  std::tie(results, before.buffers, before.random) = std::move(value.second);
  optimizer.update(before, std::move(gradients), std::move(rate));
  return {std::move(before), std::move(results)};
}

Trainer::Trainer(Objective objective, TrainingState state,
                 const Optimizer &optimizer, DType precision)
    : run(std::make_unique<Run>(std::move(objective), std::move(state),
                                withLossScaling(optimizer, precision),
                                precision)) {
  run->optimizer.start(run->state);
  if (!run->state.random.contains(kKey))
    run->state.random[kKey] = random::key(0, run->device());
}

Trainer::Trainer(Trainer &&) noexcept = default;
Trainer &Trainer::operator=(Trainer &&) noexcept = default;
Trainer::~Trainer() = default;

Tensors Trainer::step(Tensors batch, double rate) {
  requireWithin("step", "the rate", rate, 0);
  // From a copy, so that an error leaves the state as it was.
  auto [state, results] = run->step(run->state, std::move(batch), rate);
  run->state = std::move(state);
  ++run->steps;
  return std::move(results);
}

Tensors Trainer::evaluate(Tensors batch) const {
  return run->evaluate(run->state, std::move(batch));
}

TrainingState &Trainer::state() { return run->state; }

const TrainingState &Trainer::state() const { return run->state; }

int64_t Trainer::steps() const { return run->steps; }

void Trainer::save(const std::string &path, Metadata metadata) const {
  saveCheckpoint(path, {run->state, run->steps, std::move(metadata)});
}

Metadata Trainer::load(const std::string &path) {
  Checkpoint checkpoint = loadCheckpoint(path, run->device());
  const TrainingState &own = run->state, &loaded = checkpoint.state;
  requireAlike(path, "parameters", own.parameters, loaded.parameters);
  requireAlike(path, "buffers", own.buffers, loaded.buffers);
  requireAlike(path, "optimiser state", withoutOwnSteps(own.optimizer),
               withoutOwnSteps(loaded.optimizer));
  requireAlike(path, "random keys", own.random, loaded.random);
  run->state = std::move(checkpoint.state);
  run->steps = checkpoint.steps;
  return std::move(checkpoint.metadata);
}

} // namespace graphc

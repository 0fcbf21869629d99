// A training loop's step: forward, backward and update as one program.
#pragma once

#include "graphc/checkpoint.hpp"
#include "graphc/layers.hpp"
#include "graphc/losses.hpp"
#include "graphc/optimizer.hpp"

namespace graphc {

/// Gives the loss of a batch, a scalar, followed by any metrics. It is traced
/// as by `jit`, once for each mode and set of shapes.
using Objective =
    std::function<std::vector<Tensor>(Layers, std::vector<Tensor> batch)>;

/// New parameters and buffers for the layers that `objective` uses, on the
/// device of `batch`. Only the batch's types and shapes matter.
GRAPHC_EXPORT TrainingState initialize(const Objective &objective,
                                       std::vector<Tensor> batch,
                                       std::uint64_t seed = 0);

/// One thread at a time may use a trainer. A step updates the state in place,
/// except for tensors to which there are other handles.
class GRAPHC_EXPORT Trainer {
public:
  /// `precision` is that of `Layers`. F16 turns the default loss scaling on, if
  /// the optimiser has none.
  Trainer(Objective objective, TrainingState state, const Optimizer &optimizer,
          DType precision = DType::F32);
  Trainer(Trainer &&) noexcept;
  Trainer &operator=(Trainer &&) noexcept;
  ~Trainer();

  /// The objective's results, from before the update. Like any operation it is
  /// lazy, so the step and a read of its results are one submit.
  std::vector<Tensor> step(std::vector<Tensor> batch, double rate);
  /// The same in `Mode::Evaluate`, which changes nothing.
  std::vector<Tensor> evaluate(std::vector<Tensor> batch) const;

  /// It may be changed between steps.
  TrainingState &state();
  const TrainingState &state() const;
  /// The calls of `step` so far, with those before a checkpoint.
  std::int64_t steps() const;

  void save(const std::string &path, Metadata metadata = {}) const;
  /// Resumes from a checkpoint of the same network and optimiser, whose
  /// parameters may have other numbers of rows. Returns its metadata.
  Metadata load(const std::string &path);

private:
  struct Run;
  std::unique_ptr<Run> run;
};

} // namespace graphc

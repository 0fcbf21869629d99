// Fits a growing set of splats to a photograph.
#pragma once

#include "Rasterizer.h"

#include <random>

class Fitter {
public:
  /// `photo` is f32 [height, width, 3]. Everything stays on its device.
  Fitter(gc::Tensor photo, std::int64_t count);

  /// Adds splats until there are `count`, where the picture is most wrong.
  void growTo(std::int64_t count);
  /// One update, with a `rate` from 0 to 1. It runs when `image` or `loss` is
  /// evaluated.
  void step(double rate);

  std::int64_t count() const;

  /// What the last step drew, and its mean squared error.
  gc::Tensor image, loss;

private:
  using Stepped = std::tuple<gc::TrainingState, gc::Tensor, gc::Tensor>;

  gc::NamedTensors place(const gc::Array &missing, std::int64_t added,
                         std::int64_t total, bool evenly);

  gc::Tensor photo;
  gc::TrainingState state;
  std::function<Stepped(gc::TrainingState, gc::Tensor, double)> update;
  std::mt19937 random;
};

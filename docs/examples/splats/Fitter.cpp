#include "Fitter.h"

#include <algorithm>
#include <cmath>

namespace {

/// Bounds on a standard deviation, in pixels. The upper one bounds the work of
/// a thread in the backward kernel.
constexpr double kNarrowest = 0.3, kWidest = 48;

/// From what is learned to what the rasteriser takes. These are ordinary
/// operations, so they fuse and need no backward function.
gc::Tensor project(const gc::NamedTensors &splats) {
  gc::Tensor width =
      kNarrowest + (kWidest - kNarrowest) * gc::sigmoid(splats.at("size"));
  std::vector<gc::Tensor> tightness = gc::split(1 / gc::square(width), 2, 1);
  gc::Tensor along = tightness[0], across = tightness[1];
  gc::Tensor c = gc::cos(splats.at("angle")), s = gc::sin(splats.at("angle"));
  return gc::concatenate({splats.at("center"), c * c * along + s * s * across,
                          c * s * (along - across),
                          s * s * along + c * c * across, splats.at("color")},
                         1);
}

gc::Optimizer makeOptimizer() {
  gc::Adam adam;
  adam.beta2 = 0.99;
  // One splat's share of a mean over all pixels is far below the usual 1e-8.
  adam.epsilon = 1e-15;
  gc::OptimizerOptions options;
  options.groups = {
      {"center", 0.3}, {"size", 0.08}, {"angle", 0.1}, {"color", 0.01}};
  return {adam, options};
}

/// Does pending work on the state now, so that a step is only ever the step.
void store(const gc::TrainingState &state) {
  std::vector<gc::Tensor> all;
  for (const gc::NamedTensors *part : {&state.parameters, &state.optimizer})
    for (const auto &[name, tensor] : *part)
      all.push_back(tensor);
  gc::eval(all);
}

} // namespace

Fitter::Fitter(gc::Tensor target, std::int64_t count)
    : photo(std::move(target)) {
  state.parameters = place(gc::read(photo), count, count, /*evenly=*/true);
  gc::Optimizer optimizer = makeOptimizer();
  optimizer.start(state);
  store(state);

  auto measure = gc::valueAndGrad(
      [](const gc::NamedTensors &splats, const gc::Tensor &wanted) {
        gc::Tensor drawn =
            rasterize(project(splats), wanted.shape(0), wanted.shape(1));
        return std::pair(gc::mean(gc::square(drawn - wanted)), drawn);
      });
  update = gc::jit([=](gc::TrainingState next, const gc::Tensor &wanted,
                       const gc::Tensor &rate) {
    auto [results, gradients] = measure(next.parameters, wanted);
    optimizer.update(next, gradients, rate);
    return Stepped(next, results.second, results.first);
  });
}

/// New splats, with the colour that is `missing` where they land.
gc::NamedTensors Fitter::place(const gc::Array &missing, std::int64_t added,
                               std::int64_t total, bool evenly) {
  const float *rgb = missing.data<float>();
  std::int64_t columns = missing.shape()[1], pixels = missing.size() / 3;
  std::vector<double> weights(pixels, 1e-12);
  for (std::int64_t i = 0; i < missing.size() && !evenly; ++i)
    weights[i / 3] += rgb[i] * rgb[i];
  std::discrete_distribution<std::int64_t> pick(weights.begin(), weights.end());
  std::uniform_real_distribution<float> unit;

  // The first splats overlap about five deep, and later ones are for detail.
  double spacing = std::sqrt(double(pixels) / double(total));
  double width = spacing * (evenly ? 0.9 : 0.4);
  double share = std::clamp((width - kNarrowest) / kWidest, 0.002, 0.9);
  // Where more land than that, they share what is missing.
  double area = 6.28 * std::pow(kNarrowest + share * kWidest, 2);
  std::vector<double> chances = pick.probabilities();
  std::vector<float> centers, angles, colors;
  for (std::int64_t i = 0; i < added; ++i) {
    std::int64_t pixel = pick(random), row = pixel / columns;
    centers.push_back(float(pixel % columns) + unit(random));
    centers.push_back(float(row) + unit(random));
    angles.push_back(3.14159f * unit(random));
    double depth = std::max(5.0, double(added) * chances[pixel] * area);
    for (int channel = 0; channel < 3; ++channel)
      colors.push_back(float(rgb[3 * pixel + channel] / depth));
  }
  std::vector<float> sizes(2 * added, float(std::log(share / (1 - share))));
  gc::Device device = photo.device();
  return {{"center", gc::tensor(centers, {added, 2}, device)},
          {"size", gc::tensor(sizes, {added, 2}, device)},
          {"angle", gc::tensor(angles, {added, 1}, device)},
          {"color", gc::tensor(colors, {added, 3}, device)}};
}

void Fitter::growTo(std::int64_t total) {
  if (total <= count())
    return;
  gc::Array missing = gc::read(image.isDefined() ? photo - image : photo);
  for (auto &[name, rows] : place(missing, total - count(), total, false))
    gc::appendRows(state, name, rows);
  store(state);
}

void Fitter::step(double rate) {
  std::tie(state, image, loss) = update(std::move(state), photo, rate);
}

std::int64_t Fitter::count() const {
  return state.parameters.at("center").shape(0);
}

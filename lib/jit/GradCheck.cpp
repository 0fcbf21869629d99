// Only the public API is used here, so the check sees what a user's code sees.
#include "graphc/kernel.hpp"
#include "graphc/ops.hpp"
#include "graphc/read.hpp"
#include "lib/jit/Failure.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

using graphc::trace::fail;

namespace graphc {
namespace {

using Values = std::vector<double>;

/// NaN counts as the largest.
bool isSmaller(double a, double b) {
  return !std::isnan(a) && !(std::abs(b) <= std::abs(a));
}

Shape unravel(int64_t position, Shape shape) {
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent)
    position /= std::exchange(*extent, position % *extent);
  return shape;
}

class Checker {
public:
  Checker(const TensorFunction &function, std::vector<Tensor> inputs,
          const GradCheckOptions &options)
      : function(function), inputs(std::move(inputs)), options(options) {}

  double run();

private:
  Tensor weigh(const std::vector<Tensor> &results);
  std::vector<size_t> choose(const Values &gradient);
  double slope(size_t input, const Array &values, size_t position) const;
  double check(size_t input, const Array &values, const Values &gradient);

  const TensorFunction &function;
  std::vector<Tensor> inputs;
  const GradCheckOptions &options;
  std::mt19937 random;
  /// For each result, a factor of each element. One of no float has none.
  std::vector<std::vector<float>> weights;
};

Tensor Checker::weigh(const std::vector<Tensor> &results) {
  Tensor total;
  for (const Tensor &result : results) {
    std::vector<float> &own = weights.emplace_back();
    if (!isFloat(result.dtype()))
      continue;
    // None is near zero, where it would hide its element.
    for (int64_t i = 0; i < result.size(); ++i)
      own.push_back((random() % 2 ? 1 : -1) *
                    (0.5f + float(random() % 1024) / 1024));
    Tensor term = sum(result * tensor(own, result.shape(), result.device()));
    total = total.isDefined() ? total + term : term;
  }
  if (!total.isDefined())
    fail("gradCheck: the function must return a tensor of floats");
  return total;
}

/// Random positions, with those where mistakes gather: both ends, and the
/// largest gradient.
std::vector<size_t> Checker::choose(const Values &gradient) {
  std::vector<size_t> positions(gradient.size());
  std::iota(positions.begin(), positions.end(), 0);
  if (std::ssize(positions) <= options.samples)
    return positions;
  std::ranges::shuffle(positions, random);
  positions.resize(options.samples);
  size_t largest =
      std::ranges::max_element(gradient, isSmaller) - gradient.begin();
  positions.insert(positions.end(), {0, gradient.size() - 1, largest});
  return positions;
}

/// The results are subtracted before they are summed, so those that do not move
/// add no rounding error.
double Checker::slope(size_t input, const Array &values,
                      size_t position) const {
  Values moved = values.toVector<double>();
  double centre = moved[position], run = 0;
  std::vector<Array> sides[2];
  for (int sign : {-1, 1}) {
    moved[position] =
        centre + sign * options.step * std::max(1.0, std::abs(centre));
    Array rounded =
        Array(moved.data(), DType::F64, values.shape()).astype(values.dtype());
    run += sign * rounded.toVector<double>()[position];
    std::vector<Tensor> arguments = inputs;
    arguments[input] = tensor(rounded, inputs[input].device());
    std::vector<Tensor> results = function(std::move(arguments));
    sides[sign > 0] = read(results);
  }
  double rise = 0;
  for (size_t result = 0; result < weights.size(); ++result) {
    Values low = sides[0].at(result).toVector<double>();
    Values high = sides[1].at(result).toVector<double>();
    for (size_t i = 0; i < weights[result].size(); ++i)
      rise += weights[result][i] * (high.at(i) - low.at(i));
  }
  return rise / run;
}

double Checker::check(size_t input, const Array &values,
                      const Values &gradient) {
  double largest = 0, difference = 0, worstSlope = 0;
  size_t worst = 0;
  for (size_t position : choose(gradient)) {
    double measured = slope(input, values, position);
    largest =
        std::max({largest, std::abs(measured), std::abs(gradient[position])});
    if (isSmaller(difference, measured - gradient[position])) {
      difference = measured - gradient[position];
      worst = position;
      worstSlope = measured;
    }
  }
  double error = difference == 0 ? 0 : std::abs(difference) / largest;
  if (!(error <= options.tolerance))
    fail("gradCheck: at {} of input {}, the gradient is {:.6g}, but finite "
         "differences give {:.6g}\nnote: they differ by {:.3g} of the largest "
         "gradient, and the tolerance is {}",
         trace::quote(unravel(int64_t(worst), values.shape())), input,
         gradient[worst], worstSlope, error, options.tolerance);
  return error;
}

double Checker::run() {
  eval(inputs);
  std::vector<size_t> floats;
  std::vector<Tensor> variables;
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (!isFloat(inputs[input].dtype()))
      continue;
    floats.push_back(input);
    variables.push_back(inputs[input]);
  }
  if (floats.empty())
    fail("gradCheck: no input is a tensor of floats");

  auto loss = [&](std::vector<Tensor> given) -> std::vector<Tensor> {
    std::vector<Tensor> arguments = inputs;
    for (size_t i = 0; i < floats.size(); ++i)
      arguments[floats[i]] = std::move(given[i]);
    return {weigh(function(std::move(arguments)))};
  };
  std::vector<Array> gradients = read(differentiate(loss, variables).gradients);
  std::vector<Array> values = read(variables);
  double worst = 0;
  for (size_t i = 0; i < floats.size(); ++i)
    worst = std::max(
        worst, check(floats[i], values[i], gradients[i].toVector<double>()));
  return worst;
}

} // namespace

double gradCheck(const TensorFunction &function,
                 const std::vector<Tensor> &inputs,
                 const GradCheckOptions &options) {
  if (!function)
    fail("gradCheck: the function is empty");
  if (!(options.step > 0) || !(options.tolerance >= 0) || options.samples < 1)
    fail("gradCheck: the step and the samples must be above 0, and the "
         "tolerance at least 0");
  return Checker(function, inputs, options).run();
}

} // namespace graphc

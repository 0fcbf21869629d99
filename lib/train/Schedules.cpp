#include "graphc/optimizer.hpp"
#include "lib/train/Operands.h"

#include <numbers>

using namespace graphc::train;

namespace graphc {
namespace {

/// `shape` takes the fraction of `steps` that has passed to that of the change.
Schedule between(const char *call, double first, int64_t steps, double last,
                 double (*shape)(double)) {
  requireWithin(call, "steps", double(steps), 1);
  return [=](int64_t step) {
    double passed = std::clamp(double(step) / double(steps), 0.0, 1.0);
    return std::lerp(first, last, shape(passed));
  };
}

} // namespace

Schedule schedules::linear(double first, int64_t steps, double last) {
  return between("schedules::linear", first, steps, last,
                 [](double passed) { return passed; });
}

Schedule schedules::cosine(double first, int64_t steps, double last) {
  return between("schedules::cosine", first, steps, last, [](double passed) {
    return (1 - std::cos(std::numbers::pi * passed)) / 2;
  });
}

Schedule schedules::exponential(double first, double factor, int64_t steps) {
  requireWithin("schedules::exponential", "factor", factor, 0);
  requireWithin("schedules::exponential", "steps", double(steps), 1);
  return [=](int64_t step) {
    int64_t decays = step / steps;
    return first * std::pow(factor, double(decays));
  };
}

Schedule schedules::warmUp(int64_t steps, Schedule then) {
  requireWithin("schedules::warmUp", "steps", double(steps), 0);
  if (!then)
    fail("schedules::warmUp: no schedule follows it");
  return [steps, then = std::move(then)](int64_t step) {
    return step < steps ? then(0) * double(step + 1) / double(steps)
                        : then(step - steps);
  };
}

} // namespace graphc

#include "graphc/inspect.hpp"

#include "graphc/read.hpp"
#include "lib/jit/DeviceState.h"
#include "lib/jit/Evaluate.h"
#include "lib/jit/Linearize.h"
#include "lib/jit/Validation.h"

#include <chrono>

using namespace graphc::trace;

namespace graphc {

std::string explain(const std::vector<Tensor> &tensors, Stage stage) {
  std::string text;
  for (const DeviceGroup &group : groupByDevice("explain", tensors)) {
    std::lock_guard lock(group.device->mutex);
    text += linearize(group.tensors).sequence.explain(*group.device, stage);
  }
  return text;
}

Timing benchmark(const std::function<std::vector<Tensor>()> &work, int runs) {
  using Clock = std::chrono::steady_clock;
  if (runs < 1)
    fail("benchmark: there must be at least one run, not {}", runs);
  ValidationPause pause;
  auto time = [&] {
    Clock::time_point start = Clock::now();
    std::vector<Tensor> results = work();
    auto groups = groupByDevice("benchmark", results);
    for (const DeviceGroup &group : groups)
      evaluate(group.device, group.tensors);
    for (const DeviceGroup &group : groups)
      detail::Access::device(group.device).synchronize();
    return std::chrono::duration<double, std::milli>(Clock::now() - start)
        .count();
  };
  time();
  std::vector<double> times(runs);
  std::ranges::generate(times, time);
  std::ranges::sort(times);
  return {times[times.size() / 2], times.front(), times.back()};
}

} // namespace graphc

// grad.hpp and kernel.hpp, over flat lists.
#include "graphc/kernel.hpp"
#include "lib/python/Binding.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/tuple.h>

namespace graphc::python {
namespace {

using Tensors = std::vector<Tensor>;

TensorFunction forwardOf(Callback function) {
  return
      [=](Tensors inputs) { return function.call<Tensors>(std::move(inputs)); };
}

BackwardFunction backwardOf(Callback function) {
  return [=](Tensors inputs, Tensors outputs, Tensors cotangents) {
    Tensors gradients;
    for (auto &gradient : function.call<std::vector<std::optional<Tensor>>>(
             std::move(inputs), std::move(outputs), std::move(cotangents)))
      gradients.push_back(gradient.value_or(Tensor()));
    return gradients;
  };
}

void defineKernels(nb::module_ &module) {
  nb::class_<Kernel> type(module, "_Kernel");
  type.def_prop_ro("name", &Kernel::name);
  define(module, "_kernel_from_glsl", &Kernel::fromGlsl, "", "source"_a,
         "name"_a, "defines"_a);
  define(module, "_kernel_from_spirv", &Kernel::fromSpirv, "", "words"_a,
         "name"_a);
  define(
      module, "_load_kernel",
      +[](Path path, Kernel::Defines defines) {
        return Kernel::load(path, defines);
      },
      "", "path"_a, "defines"_a);
  using Outputs = std::vector<std::tuple<Shape, int, bool>>;
  define(
      type, "call",
      +[](Kernel self, Tensors inputs, Outputs outputs, Shape grid,
          NamedTensors constants, std::optional<Callback> backward) {
        Launch launch{{}, std::move(grid), std::move(constants)};
        for (auto &[shape, dtype, zeroed] : outputs)
          launch.outputs.push_back({std::move(shape), DType(dtype), zeroed});
        if (backward)
          launch.backward = backwardOf(*backward);
        return self(std::move(inputs), std::move(launch));
      },
      "", "inputs"_a, "outputs"_a, "grid"_a, "constants"_a,
      "backward"_a.none());
  define(
      module, "_grad_check",
      +[](Callback function, Tensors inputs, double step, double tolerance,
          int64_t samples) {
        return gradCheck(forwardOf(function), inputs,
                         {step, tolerance, samples});
      },
      "", "function"_a, "inputs"_a, "step"_a, "tolerance"_a, "samples"_a);
}

} // namespace

void defineGradients(nb::module_ &module) {
  define(
      module, "_differentiate",
      +[](Callback function, Tensors arguments) {
        Differentiated all =
            differentiate(forwardOf(function), std::move(arguments));
        return std::pair(std::move(all.results), std::move(all.gradients));
      },
      "", "function"_a, "arguments"_a);
  define(module, "stop_gradient", &stopGradient,
         "The same value, which every gradient treats as a constant.", "x"_a);
  define(
      module, "_with_gradient",
      +[](Callback forward, Callback backward, Tensors inputs) {
        return customGradient(forwardOf(forward),
                              backwardOf(backward))(std::move(inputs));
      },
      "", "forward"_a, "backward"_a, "inputs"_a);
  defineKernels(module);
}

} // namespace graphc::python

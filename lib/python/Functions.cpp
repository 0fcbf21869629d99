// Functions of functions, over flat lists: graphc._nests takes nests apart.
#include "graphc/function.hpp"
#include "graphc/inspect.hpp"
#include "lib/python/Binding.h"

namespace graphc::python {

GRAPHC_CHOICE(Stage, "graph", "optimized", "kernel", "schedule", "dot");

namespace {

using Tensors = std::vector<Tensor>;
using FlatPair = std::pair<Tensors, std::string>;

void defineInspection(nb::module_ &module) {
  define(module, "_explain", &explain, "", "tensors"_a, "stage"_a);
  define(module, "set_validation", &setValidation,
         "While it is on, work that makes a NaN or an infinity raises an Error "
         "that names the operation. It is slow.",
         "on"_a);
  define(module, "validation", &validation, "Whether validation is on.");
  define(
      module, "set_tuning",
      +[](bool on, std::optional<double> seconds) {
        seconds ? setTuning(on, *seconds) : setTuning(on);
      },
      "While it is on, kernels are chosen by timing candidates, once. No more "
      "tuning starts after `seconds` of it.",
      "on"_a, "seconds"_a = none());
  define(module, "tuning", &tuning, "Whether tuning is on.");
  define(
      module, "_benchmark",
      +[](Callback work, int runs) {
        Timing timing = benchmark([&] { return work.call<Tensors>(); }, runs);
        return std::vector{timing.medianMs, timing.minMs, timing.maxMs};
      },
      "", "work"_a, "runs"_a);
}

} // namespace

void defineFunctions(nb::module_ &module) {
  nb::class_<Traces> traces(module, "_Traces");
  traces.def(nb::init<>());
  define(
      traces, "call",
      +[](Traces self, Tensors tensors, std::string structure,
          Callback function) {
        Flat results =
            self.call({std::move(tensors), std::move(structure)}, [&](Flat in) {
              auto [out, shape] =
                  function.call<FlatPair>(std::move(in.tensors));
              return Flat{std::move(out), std::move(shape)};
            });
        return FlatPair(std::move(results.tensors),
                        std::move(results.structure));
      },
      "", "tensors"_a, "structure"_a, "function"_a);
  define(
      module, "_tensors", +[](Tensors values) { return values; }, "",
      "values"_a);
  defineInspection(module);
}

} // namespace graphc::python

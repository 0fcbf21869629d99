// model.hpp, and the path of InferenceSession.run.
#include "graphc/model.hpp"
#include "graphc/read.hpp"
#include "lib/python/Binding.h"

#include <nanobind/stl/map.h>

namespace graphc::python {
namespace {

using Names = std::vector<std::string>;

/// Uploads, runs and reads with one release of the GIL. `convert` makes a
/// tensor of a feed that is not an array.
std::vector<Array> runArrays(const Model &model, const Device &device,
                             const std::optional<Names> &outputs,
                             const nb::dict &feeds, nb::handle convert) {
  std::vector<std::pair<std::string, HostData>> arrays;
  arrays.reserve(feeds.size());
  NamedTensors inputs;
  for (auto [key, value] : feeds) {
    if (!PyUnicode_Check(key.ptr()))
      throw nb::type_error("the keys of the feeds must be the inputs' names");
    auto name = nb::cast<std::string>(key);
    if (PyObject_CheckBuffer(value.ptr()) && !PyFloat_Check(value.ptr()))
      arrays.emplace_back(name,
                          HostData(value, ("input '" + name + "'").c_str(),
                                   /*narrows=*/false));
    else
      inputs[name] = nb::cast<Tensor>(callPython(convert, key, value));
  }
  return withoutGil([&] {
    DeviceScope scope(device);
    for (const auto &[name, data] : arrays)
      inputs[name] = data.upload(device);
    std::vector<Tensor> results =
        model.run(std::move(inputs), outputs.value_or(Names()));
    return read(results);
  });
}

nb::object shapeOf(const Model::Port &port) {
  if (!port.shape)
    return none();
  nb::list shape;
  for (const Model::Extent &extent : *port.shape)
    shape.append(extent.value >= 0     ? nb::object(nb::int_(extent.value))
                 : extent.name.empty() ? nb::object(none())
                                       : nb::cast(extent.name));
  return nb::tuple(shape);
}

template <const std::vector<Model::Port> &(Model::*Ports)() const>
nb::list describe(const Model &model) {
  nb::list ports;
  for (const Model::Port &port : (model.*Ports)())
    ports.append(
        nb::make_tuple(port.name, toPython(port.dtype), shapeOf(port)));
  return ports;
}

nb::tuple metadataOf(const Model &model) {
  // Descriptions are free text, and not always valid UTF-8.
  auto text = [](const std::string &bytes) {
    return nb::steal(
        PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
  };
  const Model::Metadata &data = model.metadata();
  nb::dict custom;
  for (const auto &[key, value] : data.custom)
    custom[text(key)] = text(value);
  return nb::make_tuple(text(data.producer), text(data.domain),
                        text(data.description), text(data.graphName),
                        text(data.graphDescription), data.version, custom);
}

} // namespace

void defineModels(nb::module_ &module) {
  nb::class_<Model> type(module, "_Model");
  type.def(
          "__init__",
          [](Model *self, const nb::bytes &source, bool isPath, bool f16,
             bool fusion, bool tune, double tuneSeconds,
             const decltype(ModelOptions::dims) &dims,
             const decltype(ModelOptions::bounds) &bounds) {
            ModelOptions options;
            options.precision = f16 ? DType::F16 : DType::F32;
            options.fusion = fusion;
            options.tune = tune;
            options.tuneSeconds = tuneSeconds;
            options.dims = dims;
            options.bounds = bounds;
            std::string_view bytes(source.c_str(), source.size());
            new (self) Model(withoutGil([&] {
              return isPath ? Model::load(std::string(bytes), options)
                            : Model::fromBytes(bytes.data(), bytes.size(),
                                               options);
            }));
          },
          "source"_a, "is_path"_a, "f16"_a, "fusion"_a, "tune"_a,
          "tune_seconds"_a, "dims"_a, "bounds"_a)
      .def("inputs", describe<&Model::inputs>)
      .def("optional_inputs", describe<&Model::optionalInputs>)
      .def("outputs", describe<&Model::outputs>)
      .def("metadata", metadataOf)
      .def(
          "run_arrays", runArrays, "device"_a, "output_names"_a, "input_feed"_a,
          "convert"_a,
          nb::sig("def run_arrays(self, device: Device, output_names: "
                  "collections.abc.Sequence[str] | None, input_feed: dict[str, "
                  "typing.Any], convert: collections.abc.Callable[[str, "
                  "typing.Any], Tensor]) -> list[graphc._types.Array]"));
  define(
      type, "call",
      +[](Model self, std::vector<Tensor> inputs,
          std::optional<NamedTensors> parameters) {
        return parameters ? self(std::move(inputs), *parameters)
                          : self(std::move(inputs));
      },
      "", "inputs"_a, "parameters"_a.none());
  define(type, "parameters", &Method<&Model::parameters>::call, "",
         "device"_a.none());
  define(
      type, "run",
      +[](Model self, NamedTensors inputs, Names outputs) {
        return self.run(std::move(inputs), outputs);
      },
      "", "inputs"_a, "outputs"_a);
}

} // namespace graphc::python

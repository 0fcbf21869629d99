// The C API's functions on modules.
#include "runtime/capi/Handles.h"

#include <bit>

using namespace graphc::runtime;
using namespace graphc::runtime::capi;

namespace {

graphc_port describePort(const Port &port, graphc_module &handle) {
  SymbolBindings bounds = upperBounds(handle.module->contents());
  TensorType &declared = handle.types.emplace_back(TensorType{port.dtype});
  TensorType &largest = handle.types.emplace_back(declared);
  for (const Expression &extent : port.extents) {
    declared.shape.push_back(extent.asConstant().value_or(-1));
    largest.shape.push_back(extent.evaluate(bounds).value_or(-1));
  }
  return {port.name.c_str(), toC(declared), toC(largest)};
}

Result<graphc_module> wrap(const Result<ModuleRef> &module) {
  GRAPHC_TRY(module.status());
  graphc_module handle{*module};
  for (const Port &port : handle.module->contents().inputs)
    handle.inputs.push_back(describePort(port, handle));
  for (const Port &port : handle.module->contents().outputs)
    handle.outputs.push_back(describePort(port, handle));
  return {std::move(handle)};
}

const graphc_port *listPorts(const graphc_module *module,
                             std::vector<graphc_port> graphc_module::*ports,
                             size_t *count) {
  if (count)
    *count = module ? (module->*ports).size() : 0;
  return module ? (module->*ports).data() : nullptr;
}

std::span<const Plan> plansOf(const graphc_module *module) {
  return module ? module->module->contents().plans : std::span<const Plan>();
}

} // namespace

graphc_status graphc_module_open(const char *path, graphc_module **module) {
  return create(module, [&]() -> Result<graphc_module> {
    GRAPHC_TRY(checkNotNull({{"path", path}}));
    return wrap(Module::open(path));
  });
}

graphc_status graphc_module_from_memory(const void *data, size_t size,
                                        graphc_module **module) {
  return create(module, [&]() -> Result<graphc_module> {
    GRAPHC_TRY(checkNotNull({{"data", data}}));
    return wrap(Module::fromBytes({static_cast<const std::byte *>(data), size},
                                  nullptr));
  });
}

void graphc_module_destroy(graphc_module *module) { delete module; }

const graphc_port *graphc_module_inputs(const graphc_module *module,
                                        size_t *count) {
  return listPorts(module, &graphc_module::inputs, count);
}

const graphc_port *graphc_module_outputs(const graphc_module *module,
                                         size_t *count) {
  return listPorts(module, &graphc_module::outputs, count);
}

graphc_features graphc_module_needed_features(const graphc_module *module) {
  graphc_features fewest = 0;
  for (const Plan &plan : plansOf(module)) {
    graphc_features features = featuresOf(plan.required);
    if (fewest == 0 || std::popcount(features) < std::popcount(fewest))
      fewest = features;
  }
  return fewest;
}

graphc_features graphc_module_wanted_features(const graphc_module *module) {
  graphc_features all = 0;
  for (const Plan &plan : plansOf(module))
    all |= featuresOf(plan.required);
  return all;
}

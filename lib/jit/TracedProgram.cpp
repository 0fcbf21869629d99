#include "lib/jit/TracedProgram.h"

#include "lib/jit/DeviceState.h"
#include "lib/jit/Lowering.h"

namespace graphc::trace {

StoredList TracedProgram::run(Execution &execution, StoredList inputs) {
  DeviceState &device = execution.device;
  Binding &binding = bindings[size_t(modeFor(execution.validates))];
  if (!binding.program)
    binding = device.programs.find(device, tape, execution.validates);
  for (const Tape::Pack &pack : tape.packs)
    inputs.push_back({{nullptr, pack.bytes}});
  // A widened program has one more input, which is empty.
  inputs.resize(binding.program->module->contents().inputs.size());
  return launch(execution, binding, std::move(inputs), tape.outputs);
}

std::string TracedProgram::explain(DeviceState &device, Stage stage) const {
  return printAt(stage, lower(tape, Widening(tape.extents)), device, {});
}

} // namespace graphc::trace

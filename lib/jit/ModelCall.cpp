#include "lib/jit/ModelCall.h"

#include "lib/jit/DeviceState.h"

namespace graphc::trace {

StoredList ModelCall::run(Execution &execution, StoredList inputs) {
  ModelMatchRef chosen =
      modeFor(execution.validates) == Mode::Plain
          ? match
          : programs->find(execution.device, match->feeds, execution.validates);
  return launch(execution, chosen->binding, std::move(inputs), chosen->outputs);
}

std::string ModelCall::explain(DeviceState &device, Stage stage) const {
  const ModelFile &file = *programs->file;
  if (file.module)
    return fmt::format("// {} is compiled already.\n", file.name);
  return printAt(stage, file.import(file.importOptions(match->feeds)), device,
                 file.pipeline);
}

} // namespace graphc::trace

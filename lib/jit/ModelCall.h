// The routine behind a call of a model.
#pragma once

#include "lib/jit/ModelPrograms.h"

namespace graphc::trace {

/// A model on inputs of known types. It runs as a program of its own, so that
/// its weights stay constants that the compiler folds and packs.
class ModelCall final : public Routine {
public:
  ModelCall(std::shared_ptr<ModelPrograms> programs, ModelMatchRef match)
      : programs(std::move(programs)), match(std::move(match)) {}

  StoredList run(Execution &execution, StoredList inputs) override;
  std::string explain(DeviceState &device, Stage stage) const override;

  const std::shared_ptr<ModelPrograms> programs;
  const ModelMatchRef match;
};

} // namespace graphc::trace

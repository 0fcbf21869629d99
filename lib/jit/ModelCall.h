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

  /// The outputs for `inputs`. They are traced like any others, unless the
  /// program waits for the device: then only running it tells their shapes.
  static std::vector<Tensor> apply(std::shared_ptr<ModelPrograms> programs,
                                   ModelMatchRef match, DeviceRef device,
                                   llvm::MutableArrayRef<Tensor> inputs);

  const std::shared_ptr<ModelPrograms> programs;
  const ModelMatchRef match;

private:
  ModelMatchRef matchFor(DeviceState &device, bool validates) const;
  std::vector<Tensor> runNow(const DeviceRef &device,
                             llvm::ArrayRef<Tensor> inputs) const;
};

} // namespace graphc::trace

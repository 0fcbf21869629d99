// Work that turns stored tensors into stored tensors.
#pragma once

#include "graphc/inspect.hpp"
#include "lib/jit/Node.h"

namespace graphc::trace {

struct Program;

struct Stored {
  runtime::Operand operand;
  /// Whether nothing reads it afterwards, so that an output may overwrite it.
  bool isExpendable = false;
};
using StoredList = llvm::SmallVector<Stored, 4>;

/// One batch of work in the making, under its device's lock.
struct Execution {
  DeviceState &device;
  bool validates;
  /// With validation, each program that ran and the output of its checks.
  std::vector<std::pair<std::shared_ptr<const Program>, runtime::BlockRef>>
      checks;
};

/// A routine belongs to one device, whose lock guards it.
class Routine {
public:
  virtual ~Routine() = default;
  /// Adds the work to the device's open batch. Each output has its own block.
  virtual StoredList run(Execution &execution, StoredList inputs) = 0;
  /// The IR of its programs.
  virtual std::string explain(DeviceState &device, Stage stage) const = 0;
};

/// Routines in order, on numbered slots: the inputs, then each step's outputs.
class Sequence final : public Routine {
public:
  using Slots = llvm::SmallVector<uint32_t, 4>;
  struct Step {
    RoutineRef routine;
    Slots inputs;
  };

  StoredList run(Execution &execution, StoredList inputs) override;
  std::string explain(DeviceState &device, Stage stage) const override;

  llvm::SmallVector<Step, 2> steps;
  Slots outputs;
  /// How often steps and `outputs` name each slot.
  Slots uses;
};

} // namespace graphc::trace

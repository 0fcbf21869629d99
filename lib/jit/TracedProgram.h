// A routine that is one program, compiled from a tape when it first runs.
#pragma once

#include "lib/jit/Program.h"
#include "lib/jit/Tape.h"

namespace graphc::trace {

class TracedProgram final : public Routine {
public:
  explicit TracedProgram(Tape tape) : tape(std::move(tape)) {}

  StoredList run(Execution &execution, StoredList inputs) override;
  std::string explain(DeviceState &device, Stage stage) const override;

private:
  Tape tape;
  std::array<Binding, kModeCount> bindings;
};

} // namespace graphc::trace

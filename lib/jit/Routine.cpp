#include "lib/jit/Routine.h"

#include "llvm/ADT/STLExtras.h"

namespace graphc::trace {

StoredList Sequence::run(Execution &execution, StoredList slots) {
  Slots remaining = uses;
  for (const Step &step : steps) {
    StoredList inputs;
    for (uint32_t slot : step.inputs)
      inputs.push_back({slots[slot].operand,
                        slots[slot].isExpendable && remaining[slot] == 1});
    // Memory goes back to the pool at its last use, for later steps to take.
    for (uint32_t slot : step.inputs)
      if (--remaining[slot] == 0)
        slots[slot] = {};
    for (Stored &output : step.routine->run(execution, std::move(inputs)))
      slots.push_back(uses[slots.size()] > 0 ? std::move(output) : Stored());
  }
  StoredList results;
  for (uint32_t slot : outputs)
    results.push_back(std::move(slots[slot]));
  return results;
}

std::string Sequence::explain(DeviceState &device, Stage stage) const {
  std::string text;
  for (const Step &step : steps)
    text += step.routine->explain(device, stage);
  return text;
}

} // namespace graphc::trace

// The programs that one device has compiled from traces.
#pragma once

#include "lib/jit/Lru.h"
#include "lib/jit/Program.h"
#include "lib/jit/Tape.h"
#include "lib/jit/Widening.h"

namespace graphc::trace {

class ProgramCache {
public:
  /// Compiles if no program serves the tape.
  Binding find(DeviceState &device, const Tape &tape, bool validates);

private:
  struct Variant {
    Widening widening;
    ProgramRef program;

    std::optional<Binding> bind(const Tape &tape) const;
  };
  /// The programs of one structure, and the extents that they were made for.
  struct Family {
    std::vector<Variant> variants;
    std::vector<Sample> samples;
  };

  static Variant compile(DeviceState &device, const Tape &tape,
                         llvm::ArrayRef<Sample> samples, bool validates);
  static std::optional<Variant> widen(DeviceState &device, const Tape &tape,
                                      llvm::ArrayRef<Sample> samples);

  static constexpr size_t kMaxFamilies = 256;
  Lru<std::pair<Digest, Mode>, Family> families{kMaxFamilies};
};

} // namespace graphc::trace

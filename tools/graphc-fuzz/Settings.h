// What the command line asks for, and the way in which a case is compiled.
#pragma once

#include "runtime/Target.h"

#include <optional>

namespace graphc::fuzz {

/// Damage to the IR between two phases, which shows that trials can fail.
enum class Fault : uint8_t {
  None,
  Fusion,  ///< A fusion loses an elementwise op.
  Layout,  ///< A transpose becomes a reshape.
  Arena,   ///< A temporary lies on one that is still needed.
  Edge,    ///< A tiled kernel's bounds checks are off by one.
  Overrun, ///< A temporary lies on the guard bytes behind its place.
  Barrier, ///< A barrier is dropped.
  Race,    ///< Kernels lose their barriers.
  Crash,   ///< A reduction ends the process.
};

enum class Engine : uint8_t { Vulkan, Simulator, Reference };

struct Settings {
  uint64_t seed = 0;
  Target target;
  /// The target of a module's first plan, for which the weights are packed.
  std::optional<Target> firstTarget;
  bool f16 = false, fuse = true, channelsLast = true;
  /// Random algorithms and kernel configs, in place of the defaults.
  bool randomChoices = false;
  /// Gives each temporary memory of its own, with guard bytes between them.
  bool spreadsArena = false;
  Engine engine = Engine::Vulkan;
  /// If not 0, the first input is stretched to nearly so many elements.
  int64_t elements = 0;
};

/// The flags of docs/random-programs.md.
struct Options {
  uint64_t firstSeed = 0, count = 100;
  unsigned seconds = 0, jobs = 1, mostFailures = 20, mostShrinks = 300;
  unsigned elements = 0;
  std::string device, target, folder = "fuzz-failures";
  Fault fault = Fault::None;

  Engine engine() const {
    return device == "simulator"   ? Engine::Simulator
           : device == "reference" ? Engine::Reference
                                   : Engine::Vulkan;
  }
};

/// `device` is the open device's target, and `fixed` that of `options.target`.
Settings chooseSettings(uint64_t seed, const Options &options,
                        const std::optional<Target> &device,
                        const std::optional<Target> &fixed);

std::string describe(const Settings &settings);

} // namespace graphc::fuzz

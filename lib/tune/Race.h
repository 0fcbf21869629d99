// Finds the fastest kernel of a rig that also computes the right result.
#pragma once

#include "lib/tune/Rig.h"

namespace graphc::tune {

struct RaceRules {
  SymbolValues extents;
  /// The relative L2 error by which a winner may differ from rank 0.
  double tolerance = 0;
  /// If present, called when the tensors are ready, before any timing.
  std::function<runtime::Status()> warmUp;
  /// If present, replaces each measured time.
  std::function<double(size_t rank, double microseconds)> editTime;
};

struct Timing {
  /// The median of `samples` runs.
  double microseconds = 0;
  size_t samples = 0;
  /// It would have won, but its result did not match.
  bool rejected = false;
};

struct Outcome {
  /// 0, unless another is measurably faster and gives the same result.
  size_t winner = 0;
  std::map<size_t, Timing> byRank;
};

runtime::Result<Outcome> race(Rig &rig, const RaceRules &rules);

} // namespace graphc::tune

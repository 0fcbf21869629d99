// How long work may take on a device, and how much of it one submit may hold.
//
// Desktops reset a GPU whose submit runs for about two seconds. The estimates
// are for a slow device of each kind, since a needless cut costs microseconds.
#pragma once

#include "runtime/Device.h"

#include <functional>

namespace graphc::runtime {

using Grid = std::array<uint32_t, 3>;

/// What one dispatch is expected to take, in seconds.
struct Cost {
  /// However few its workgroups are, and more for each of them.
  double fixed = 0, perWorkgroup = 0;

  double of(const Grid &grid) const {
    return fixed + perWorkgroup * grid[0] * grid[1] * grid[2];
  }
};

struct Pace {
  static Pace of(const DeviceInfo &device);

  /// `grid` is not empty.
  Cost estimate(const Kernel &kernel, const Dispatch &dispatch,
                const Grid &grid, const SymbolBindings &symbols) const;
  static double secondsToCopy(uint64_t bytes);

  /// For each kernel of `plan`, whether a dispatch of it may be too long for a
  /// submit and can run a part of its grid at a time.
  std::vector<bool> findKernelsToCut(const ModuleContents &module,
                                     const Plan &plan) const;
  /// Visits boxes of `grid` that each fit a submit, and together are the whole.
  void cut(const Grid &grid, Cost cost,
           const std::function<void(Grid start, Grid size)> &visit) const;

  /// Over all lanes of the device.
  double instructionsPerSecond = 1;
  double secondsPerSubmit = 0;
};

} // namespace graphc::runtime

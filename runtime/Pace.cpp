#include "runtime/Pace.h"

#include "runtime/SpirvWords.h"

#include <algorithm>
#include <limits>

namespace graphc::runtime {
namespace {

/// A quarter of the time after which Windows resets a GPU.
constexpr double kSecondsPerSubmit = 0.5;

/// A discrete GPU's multiprocessor has at least 64 lanes at about 1.5 GHz, and
/// a phone's core at least 16 at about 1 GHz.
constexpr double kDiscreteUnitRate = 1e11, kIntegratedUnitRate = 1.6e10;
/// What is assumed where the driver does not count them.
constexpr double kDiscreteUnits = 10, kIntegratedUnits = 6;

/// A GPU runs about this many instructions while its memory moves one byte.
constexpr double kInstructionsPerByte = 16;
/// However idle the device is, an invocation runs one instruction at a time.
constexpr double kSecondsPerInstruction = 4e-9;
constexpr double kSecondsPerDispatch = 5e-6;
/// Four lanes of PCIe 3.
constexpr double kCopiedBytesPerSecond = 4e9;

/// Bounds the size of a recording, whatever a module claims.
constexpr double kMostParts = 1 << 16;

double amount(const Expression &expression, const SymbolBindings &symbols) {
  return double(std::max<int64_t>(expression.evaluate(symbols).value_or(0), 0));
}

} // namespace

Pace Pace::of(const DeviceInfo &device) {
  bool isDiscrete = device.type == DeviceType::Discrete;
  double units = device.target.computeUnits;
  if (units == 0)
    units = isDiscrete ? kDiscreteUnits : kIntegratedUnits;
  // Nothing watches a software device.
  return {units * (isDiscrete ? kDiscreteUnitRate : kIntegratedUnitRate),
          device.type == DeviceType::Cpu
              ? std::numeric_limits<double>::infinity()
              : kSecondsPerSubmit};
}

Cost Pace::estimate(const Kernel &kernel, const Dispatch &dispatch,
                    const Grid &grid, const SymbolBindings &symbols) const {
  double instructions = amount(kernel.instructions, symbols);
  double bytes = amount(dispatch.bytes, symbols) / grid[0] / grid[1] / grid[2];
  return {kSecondsPerDispatch + instructions * kSecondsPerInstruction,
          (instructions * kernel.workgroupSize + bytes * kInstructionsPerByte) /
              instructionsPerSecond};
}

double Pace::secondsToCopy(uint64_t bytes) {
  return double(bytes) / kCopiedBytesPerSecond;
}

std::vector<bool> Pace::findKernelsToCut(const ModuleContents &module,
                                         const Plan &plan) const {
  SymbolBindings largest;
  for (const Symbol &symbol : module.symbols)
    largest.push_back(symbol.hi);
  std::vector<bool> isLong(plan.kernels.size());
  for (const Dispatch &dispatch : plan.dispatches) {
    Grid grid;
    for (size_t axis = 0; axis < grid.size(); ++axis)
      grid[axis] = uint32_t(std::clamp<double>(
          amount(dispatch.grid[axis], largest), 1, UINT32_MAX));
    Cost cost =
        estimate(plan.kernels[dispatch.kernel], dispatch, grid, largest);
    // With a margin, since the largest extents need not give the most work.
    if (cost.of(grid) > secondsPerSubmit / 4)
      isLong[dispatch.kernel] = true;
  }
  // In a part of a grid, `gl_NumWorkGroups` would be the size of the part.
  for (size_t i = 0; i < isLong.size(); ++i)
    isLong[i] = isLong[i] && !readsGridSize(plan.kernels[i].spirv);
  return isLong;
}

void Pace::cut(const Grid &grid, Cost cost,
               const std::function<void(Grid, Grid)> &visit) const {
  if (cost.of(grid) <= secondsPerSubmit)
    return visit({}, grid);
  // No cut shortens the fixed part.
  double seconds = std::max(secondsPerSubmit - cost.fixed, cost.fixed);
  double workgroups =
      std::max(seconds / cost.perWorkgroup,
               double(grid[0]) * grid[1] * grid[2] / kMostParts);
  Grid box;
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    box[axis] = uint32_t(std::clamp<double>(workgroups, 1, grid[axis]));
    workgroups /= grid[axis];
  }
  auto along = [&](size_t axis, uint32_t start) {
    return std::min(box[axis], grid[axis] - start);
  };
  for (uint32_t z = 0; z < grid[2]; z += along(2, z))
    for (uint32_t y = 0; y < grid[1]; y += along(1, y))
      for (uint32_t x = 0; x < grid[0]; x += along(0, x))
        visit({x, y, z}, {along(0, x), along(1, y), along(2, z)});
}

} // namespace graphc::runtime

// What the compiler may assume of a device. No Vulkan type appears here.
#pragma once

#include <cstdint>
#include <string>

namespace graphc {

/// The defaults are the `portable` target: what every Vulkan 1.2 device with
/// `bufferDeviceAddress` offers.
struct Target {
  std::string name = "portable";

  /// The size that kernels may require, with full subgroups, subgroup ids and
  /// shuffles. With 0, kernels use no subgroup operation.
  std::uint32_t subgroupSize = 0;
  /// Workgroups are one-dimensional.
  std::uint32_t maxWorkgroupSize = 128;
  std::uint32_t sharedMemoryBytes = 16384;
  /// Workgroups along a grid's first axis; the others end at 65,535.
  std::uint32_t maxGridWidth = 65535;

  bool float16 = false;
  bool float64 = false;
  bool int64 = false;
  bool storage8 = false;
  bool storage16 = false;

  /// Atomic addition of f32, in device and in shared memory.
  bool floatAtomicAdd = false;
  /// Subgroup votes, ballots, arithmetic and relative shuffles.
  bool subgroupCollectives = false;
  /// Blocks whose members are aligned only to their scalars.
  bool scalarLayout = false;

  /// The cooperative matrix (M x K of f16) * (K x N of f16) + (M x N of f32),
  /// or zeros.
  std::uint32_t matrixM = 0;
  std::uint32_t matrixN = 0;
  std::uint32_t matrixK = 0;
  /// How lanes hold those matrices: one of `kMatrixLayouts`, or 0 if unknown.
  std::uint32_t matrixLayout = 0;

  /// Multiprocessors, or 0 when unknown. It guides tile sizes and is never a
  /// requirement.
  std::uint32_t computeUnits = 0;

  bool hasMatrices() const { return matrixM != 0; }
  bool operator==(const Target &) const = default;
};

/// Calls `visit(key, field)` for each field but the name. The keys are those of
/// target files and of the IR's `graph.target` attribute.
template <typename TargetT, typename Visitor>
void forEachTargetField(TargetT &target, Visitor &&visit) {
  visit("subgroup_size", target.subgroupSize);
  visit("max_workgroup_size", target.maxWorkgroupSize);
  visit("shared_memory_bytes", target.sharedMemoryBytes);
  visit("max_grid_width", target.maxGridWidth);
  visit("float16", target.float16);
  visit("float64", target.float64);
  visit("int64", target.int64);
  visit("storage8", target.storage8);
  visit("storage16", target.storage16);
  visit("float_atomic_add", target.floatAtomicAdd);
  visit("subgroup_collectives", target.subgroupCollectives);
  visit("scalar_layout", target.scalarLayout);
  visit("matrix_m", target.matrixM);
  visit("matrix_n", target.matrixN);
  visit("matrix_k", target.matrixK);
  visit("matrix_layout", target.matrixLayout);
  visit("compute_units", target.computeUnits);
}

} // namespace graphc

// Which lane of a subgroup holds which elements of a cooperative matrix.
//
// Vulkan leaves that to the driver. A kernel that knows it can load weights
// straight into matrices, and finish results where they are. So drivers that
// have been measured are listed here, and a device is checked when it opens.
#pragma once

#include "runtime/Target.h"

#include <array>
#include <bit>
#include <iterator>

namespace graphc {

/// Whether kernels can use matrices with this many rows, columns or terms.
constexpr bool isMatrixSide(std::uint32_t side) {
  return std::has_single_bit(side) && side >= 8 && side <= 64;
}

/// What each bit of an element's number, and of its lane's, adds to the
/// element's row-major offset in a square matrix.
struct FragmentLayout {
  static constexpr std::uint32_t kElements = 8;

  std::array<std::uint32_t, 3> elementBits;
  std::array<std::uint32_t, 5> laneBits;

  constexpr std::uint32_t offsetOf(std::uint32_t lane,
                                   std::uint32_t element) const {
    std::uint32_t offset = 0;
    for (std::size_t bit = 0; bit < elementBits.size(); ++bit)
      offset += (element >> bit & 1) * elementBits[bit];
    for (std::size_t bit = 0; bit < laneBits.size(); ++bit)
      offset += (lane >> bit & 1) * laneBits[bit];
    return offset;
  }
  bool operator==(const FragmentLayout &) const = default;
};

struct MatrixLayout {
  std::uint32_t side, subgroupSize;
  FragmentLayout left, right, sums;

  bool suits(const Target &target) const {
    return target.matrixM == side && target.matrixN == side &&
           target.matrixK == side && target.subgroupSize == subgroupSize;
  }
};

/// `Target::matrixLayout` counts these from 1. Modules store that number, so
/// entries are only ever added.
inline constexpr MatrixLayout kMatrixLayouts[] = {
    // NVIDIA's driver 580.
    {.side = 16,
     .subgroupSize = 32,
     .left = {{1, 8, 128}, {2, 4, 16, 32, 64}},
     .right = {{16, 128, 8}, {32, 64, 1, 2, 4}},
     .sums = {{1, 8, 128}, {2, 4, 16, 32, 64}}},
    // lavapipe 26.2.
    {.side = 8,
     .subgroupSize = 8,
     .left = {{8, 16, 32}, {1, 2, 4}},
     .right = {{1, 2, 4}, {8, 16, 32}},
     .sums = {{8, 16, 32}, {1, 2, 4}}}};

/// Null if the target names none, or one that is not of its matrices.
inline const MatrixLayout *matrixLayoutOf(const Target &target) {
  if (target.matrixLayout == 0 ||
      target.matrixLayout > std::size(kMatrixLayouts))
    return nullptr;
  const MatrixLayout &layout = kMatrixLayouts[target.matrixLayout - 1];
  return layout.suits(target) ? &layout : nullptr;
}

} // namespace graphc

// Cooperative matrices whose layout is known, seen from one lane.
//
// Any order of a product's columns will do, if the right operand and the sums
// agree on it. It is chosen so that a lane's sums are neighbours in memory. On
// NVIDIA a lane holds columns 2t, 2t + 1, 2t + 8 and 2t + 9 of a fragment. Two
// fragments form a *group*, in which those eight stand for 8t to 8t + 7.
#pragma once

#include "lib/emit/Contraction.h"
#include "lib/emit/KernelBuilder.h"
#include "runtime/MatrixLayout.h"

namespace graphc::emit {

/// Marks the view through which a contraction reads an operand that is stored
/// in the order of `packedBits`.
inline constexpr llvm::StringLiteral kFragmentsAttr = "graph.fragments";

/// Fragments side by side that share their columns.
inline constexpr int64_t kGroupSize = 2;

/// Whether `c` has whole fragments and groups on a target with known layouts.
bool fitsFragments(const Contraction &c, const Target &target);

/// A bit of a position along the right operand's depth or columns.
struct PackedBit {
  bool isDepth;
  unsigned number;
};

/// The bits of an element's offset in a packed group, least first. A lane then
/// loads its part of a fragment at once, next to its neighbour's.
llvm::SmallVector<PackedBit> packedBits(const MatrixLayout &layout);

/// A lane's elements of a fragment of sums.
Registers elementsOf(KernelBuilder &k, mlir::Value sums);

class Fragments {
public:
  static constexpr int64_t kElements = FragmentLayout::kElements;

  /// `lane` is the invocation's number in its subgroup.
  Fragments(KernelBuilder &k, const Dim &lane);

  /// These say where one of this lane's elements lies in its fragment.
  Dim rowOf(const FragmentLayout &role, int64_t element) const;
  Dim columnOf(const FragmentLayout &role, int64_t element) const;
  /// The column of a group that it stands for, in the fragment `member`.
  Dim groupColumnOf(const FragmentLayout &role, int64_t element,
                    const Dim &member) const;

  const MatrixLayout &layout;

private:
  /// Sums `weigh(offset)` over the bits that are set in the lane and element.
  Dim locate(const FragmentLayout &role, int64_t element,
             llvm::function_ref<int64_t(uint32_t)> weigh) const;

  Dims laneBits;
};

} // namespace graphc::emit

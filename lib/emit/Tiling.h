// How the tiled emitter divides a contraction among workgroups and their units.
#pragma once

#include "lib/emit/Contraction.h"
#include "lib/emit/Emitter.h"
#include "lib/emit/Fragments.h"

namespace graphc::emit {

/// An operand's tile in shared memory, as lines of 16-byte chunks. A line runs
/// the way that the operand is contiguous in device memory.
struct StagedOperand {
  bool alongDepth;
  int64_t lines, chunksPerLine;

  /// One more chunk than a line needs, so that a column spans all banks.
  int64_t pitch() const { return chunksPerLine | 1; }
  int64_t size() const { return lines * pitch(); }
};

/// A workgroup computes `tileM` x `tileN` results, `tileK` of the depth a step.
/// Its units stand in a grid of `unitsM` x `unitsN` x `unitsK`. A unit is a
/// subgroup that multiplies cooperative matrices, or a single thread, and takes
/// every `unitsM`-th row of fragments, every `unitsN`-th column and every
/// `unitsK`-th slice of the depth.
struct Tiling {
  /// Takes the operands' layouts and the kind of unit from the problem.
  Tiling(const Contraction &c, const Target &target);

  Config toConfig() const;
  void apply(const Config &config);
  bool fits(const Target &target) const;

  int64_t fragmentM() const { return matrices ? matrixShape[0] : 1; }
  int64_t fragmentN() const { return matrices ? matrixShape[1] : 1; }
  int64_t fragmentK() const { return matrices ? matrixShape[2] : 4; }
  /// Matrices of 8 x 8 x 8 are lavapipe's. Version 26.2 emulates them, and
  /// takes a third of a second to compile each multiplication in a kernel's
  /// text.
  bool isEmulated() const {
    return matrices && fragmentM() * fragmentN() * fragmentK() <= 512;
  }
  /// Fragments of the result that one unit holds, along each axis.
  int64_t heldM() const { return tileM / (unitsM * fragmentM()); }
  int64_t heldN() const { return tileN / (unitsN * fragmentN()); }
  int64_t threads() const {
    return unitsM * unitsN * unitsK * (matrices ? subgroupSize : 1);
  }

  /// Matrices are staged as f16, and everything else as it is summed.
  DType stagedType() const { return matrices ? DType::F16 : sumType; }
  int64_t chunkElements() const { return matrices ? 8 : 4; }
  StagedOperand lhs() const {
    return staged(lhsAlongDepth, tileM + (taps - 1) * tapDistance, tileK);
  }
  StagedOperand rhs() const {
    return staged(rhsAlongDepth, direct ? 0 : tileN, direct ? 0 : stepDepth());
  }
  int64_t stepDepth() const { return taps * tileK; }
  /// Fragments along a step's depth that one unit multiplies.
  int64_t slices() const { return stepDepth() / (unitsK * fragmentK()); }
  int64_t stageChunks() const { return lhs().size() + rhs().size(); }

  /// Results leave through shared memory, some slabs at a time. A slab is one
  /// row of fragments from every unit. Partial sums stay f32.
  DType spilledType() const {
    bool isNarrow = matrices && unitsK == 1 && !isWidened;
    // A lane may hold single elements of an odd fragment, which fill no word.
    return isNarrow && !(direct && heldN() % kGroupSize) ? DType::F16 : sumType;
  }
  int64_t spilledPerChunk() const {
    return 16 / int64_t(byteSize(spilledType()));
  }
  int64_t slabRows() const { return unitsM * fragmentM(); }
  int64_t resultPitch() const { return tileN / spilledPerChunk() | 1; }
  int64_t slabChunks() const { return slabRows() * resultPitch() * unitsK; }
  int64_t sharedChunks() const {
    return std::max(stages * stageChunks(), spill ? slabChunks() : 0);
  }

  int64_t tileM = 0, tileN = 0, tileK = 0;
  int64_t unitsM = 1, unitsN = 1, unitsK = 1;
  /// With two, a step is staged while the one before is still being read.
  int64_t stages = 1;
  /// A convolution's taps in one step: 1, or all that slide. They read the same
  /// `tileK` channels of shifted rows, which are then staged only once.
  int64_t taps = 1;
  /// Whether the right operand bypasses shared memory: see `FragmentUnit`.
  bool direct = false;
  /// Without it, which needs `direct`, lanes finish the sums that they hold.
  bool spill = true;
  /// Whether the left operand is staged two steps ahead, so that a step's first
  /// fragments are read before it starts. It needs `direct` and two stages.
  bool ahead = false;
  /// Steps in the loop's body.
  int64_t unroll = 1;
  /// Rows of tiles that workgroups take together, column by column, so that
  /// those which run at one time share the right operand too.
  int64_t band = 1;
  int64_t slidingTaps, tapDistance;
  DType sumType;
  bool matrices;

private:
  StagedOperand staged(bool alongDepth, int64_t extent, int64_t depth) const {
    return {alongDepth, alongDepth ? extent : depth,
            (alongDepth ? depth : extent) / chunkElements()};
  }

  bool lhsAlongDepth = true, rhsAlongDepth = true, matricesPossible,
       directPossible;
  /// Whether the sums are wanted as f32, to be added to others.
  bool isWidened;
  int64_t matrixShape[3], subgroupSize;
};

/// About `count` tilings that fit the target, by rising estimated time.
std::vector<Tiling> rankTilings(const Contraction &c, const Target &target,
                                size_t count);

} // namespace graphc::emit

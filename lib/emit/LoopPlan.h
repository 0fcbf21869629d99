// How the loop emitter deals elements out to threads.
#pragma once

#include "lib/emit/Emitter.h"

namespace graphc::emit {

/// The value whose elements the threads share: the anchor's, or a result.
mlir::Value domainOf(graph::FusionOp fusion);

/// A thread takes `vector` consecutive elements at each of `tile` positions
/// along `axis`. That is what lets a transpose both read and write whole
/// vectors, and lets the windows of a convolution or a pool share their loads.
struct LoopPlan {
  static LoopPlan from(const Config &config);
  Config toConfig() const;
  bool suits(graph::FusionOp fusion, const Target &target) const;
  /// Whether a last tile steps back, so that two threads compute one element.
  bool overlaps(llvm::ArrayRef<Dim> shape) const;

  /// `spread` is ignored where it does not divide the shape.
  bool canSpread(llvm::ArrayRef<Dim> shape) const;

  int64_t vector = 1, tile = 1, axis = 0, threads = 1;
  /// The tile's extent along the axis before, for an anchor. With more than one
  /// row, a window is unrolled whole.
  int64_t rows = 1;
  /// This many neighbouring threads follow `axis`, so that a transpose reads
  /// whole cache lines.
  int64_t spread = 1;
};

/// By rising estimated time.
std::vector<LoopPlan> rankLoopPlans(graph::FusionOp fusion,
                                    const Target &target);

} // namespace graphc::emit

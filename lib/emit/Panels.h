// Moves tiles of the last two axes of tensors through shared memory.
#pragma once

#include "lib/emit/Evaluator.h"
#include "lib/emit/Iterations.h"

namespace graphc::emit {

/// Larger heads leave a unit's sums no room in its registers.
inline constexpr int64_t kLargestHead = 256;
/// A walk's share of a thread's iterations. The rest is for its operands.
inline constexpr int64_t kMostIterations = kMaxIterations - 6000;

/// Rows of 16-byte chunks in shared memory.
struct Panel {
  int64_t start, rows, chunksPerRow;

  /// Odd, so that a column spans all banks.
  int64_t pitch() const { return chunksPerRow | 1; }
  int64_t end() const { return start + rows * pitch(); }
  Dim at(const Dim &row, const Dim &chunk) const {
    return row * pitch() + chunk + start;
  }
};

/// One thread of a workgroup whose threads share the work.
struct PanelMover {
  /// A part of a panel that this thread moves, if `duty` holds. `chunk` counts
  /// units as long as `words`.
  struct Share {
    Dim chunk;
    mlir::Value duty;
    Lanes lanes;
    Registers words;
  };
  using Shares = llvm::SmallVector<Share, 0>;
  /// The last two axes of a tensor, as a panel shows them.
  struct Window {
    mlir::Value tensor;
    llvm::function_ref<Dim(const Dim &)> rowOf;
    Dim firstColumn = 0;
  };

  /// Reads into registers, with zeros for what lies outside the tensor.
  Shares fetch(const Panel &panel, DType staged, const Window &window);
  /// Writes `offset` further than the panels say, and waits for all threads.
  void stage(const Shares &shares, const Dim &offset = 0);
  /// Runs the fusion's epilogue on a panel of the anchor's results.
  void storeResults(const Panel &panel, DType staged, const Window &window);

  Evaluator &evaluator;
  mlir::Value shared;
  /// The position along the leading axes.
  Index batch;
  Dim thread;
  int64_t threads;

private:
  Shares shareOut(const Panel &panel, DType staged, const Window &window);
};

/// Whether views provably repeat the same elements all along `axis`.
bool repeatsAlong(mlir::Value tensor, size_t axis);

} // namespace graphc::emit

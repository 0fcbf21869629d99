// Matrix products and implicit-GEMM convolutions.
//
// A workgroup owns one tile of the result and walks the depth. In each step its
// threads fetch the next slice of both operands into registers, multiply the
// slice that is in shared memory, and then stage what they fetched. Operands
// come from the Evaluator, so a window, a concat or a scale costs no kernel.
//
// Where the order of elements in a cooperative matrix is unknown, sums pass
// through shared memory, which gives each thread a vector of neighbouring
// columns to run the epilogue on. Ragged edges are masks on those lanes.
// TiledFragments.cpp has what a kernel does instead when it knows that order.
#pragma once

#include "lib/emit/Epilogue.h"
#include "lib/emit/FragmentUnit.h"

namespace graphc::emit {

class TiledKernel {
public:
  TiledKernel(Evaluator &evaluator, const Contraction &c, const Tiling &tiling)
      : evaluator(evaluator), k(evaluator.k),
        c(tiling.taps > 1 ? c.withGapsBetweenLines() : c), t(tiling) {}

  void emit();

private:
  /// A chunk of a tile, and the thread's duty to move it.
  struct Share {
    Dim line, chunk;
    mlir::Value mask;
  };
  struct Fetched {
    Dim offset;
    mlir::Value mask;
    Registers words;
  };

  void orderInBands(Index &place, llvm::ArrayRef<Dim> grid);
  llvm::SmallVector<Share> shareOut(int64_t lines, int64_t chunksPerLine);
  Dims stepShape() const;
  Access reductionAt(const Dim &step, const Dim &depth) const;
  void fetchOperand(bool isLhs, const Dim &step,
                    llvm::SmallVectorImpl<Fetched> &fetched);
  llvm::SmallVector<Fetched> fetch(const Dim &step);
  void store(llvm::ArrayRef<Fetched> fetched, const Dim &step);
  Dim stageOf(const Dim &step) { return mod(step, t.stages) * t.stageChunks(); }
  /// The loop over all steps but the last.
  Registers walk(const Dim &steps, Registers carried,
                 KernelBuilder::LoopBody body);
  Registers sumAllButLastStep(const Dim &steps);
  Registers sumLastStep(const Dim &steps, Registers sums);
  /// Binds a row of the result, and gives the mask of those that exist.
  mlir::Value bindRow(Dim &row, mlir::Value mask);
  void finishSlabs(llvm::function_ref<llvm::ArrayRef<mlir::Value>()> getSums,
                   int64_t first, int64_t count);

  Registers fetchFragments(const Dim &step);
  Registers sumAhead(const Dim &steps);
  void multiplyAhead(const Dim &step, bool isLast, Registers &sums);
  void finishInPlace(llvm::function_ref<llvm::ArrayRef<mlir::Value>()> getSums);

  Evaluator &evaluator;
  KernelBuilder &k;
  Contraction c;
  const Tiling &t;
  mlir::Value shared;
  std::unique_ptr<TileUnit> unit;
  /// The same unit, if the tiling is direct.
  FragmentUnit *direct = nullptr;
  /// When staging ahead, the fragments of the next slice.
  Registers left;
  Dim thread, batch, firstRow, firstColumn;
};

} // namespace graphc::emit

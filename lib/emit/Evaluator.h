// Computes elements of any value in a fusion from the fusion's inputs.
//
// Asking for an element of `relu(transpose(x))` at (i, j) asks for `x` at
// (j, i), which is a load. That is all that fusing a producer takes. Requests
// come in batches, so that loads merge and a loop serves every lane.
#pragma once

#include "lib/emit/Contraction.h"
#include "lib/emit/TensorMemory.h"

namespace graphc::emit {

/// The largest window that `Evaluator::unrollsWindows` unrolls whole.
inline constexpr int64_t kMostUnrolledTaps = 81;

class Evaluator {
public:
  /// `buffers` are the kernel's arguments.
  Evaluator(KernelBuilder &k, graph::FusionOp fusion, mlir::ValueRange buffers)
      : k(k), fusion(fusion), buffers(buffers), memory(k) {}

  /// The value of a masked lane is arbitrary.
  Registers evaluate(mlir::Value tensor, llvm::ArrayRef<Lane> lanes);
  /// The value of a masked lane is zero.
  Registers evaluateOrZero(mlir::Value tensor, llvm::ArrayRef<Lane> lanes);
  /// Applies an elementwise op to its operands' registers.
  Registers apply(mlir::Operation *op,
                  llvm::MutableArrayRef<Registers> operands);
  /// Elements of `tensor` as memory would give them back. Registers keep 16-bit
  /// floats unrounded, which an op that jumps must not see: `y == max(y)` has
  /// to hold somewhere, whether or not the maximum was stored.
  Registers asStored(mlir::Value tensor, Registers values);
  /// Writes elements of the fusion's result `number`.
  void store(unsigned number, llvm::ArrayRef<Lane> lanes,
             llvm::ArrayRef<mlir::Value> values);

  Lane toLane(Access access, mlir::Value mask);
  mlir::Value constant(DType dtype, double value);

  KernelBuilder &k;
  graph::FusionOp fusion;
  /// Whether to unroll all taps, so that lanes of several rows share loads.
  bool unrollsWindows = false;

private:
  int64_t unrollFor(size_t lanes) const;
  struct Element {
    mlir::Value tensor, mask;
    Index index;
    bool operator==(const Element &) const = default;
  };
  struct ElementHash {
    size_t operator()(const Element &e) const {
      return llvm::hash_combine(e.tensor, e.mask, llvm::ArrayRef(e.index));
    }
  };

  Registers compute(mlir::Value tensor, llvm::ArrayRef<Lane> lanes);
  mlir::Value computeSource(mlir::Operation *op, const Lane &lane);
  Registers computePad(graph::PadOp op, llvm::ArrayRef<Lane> lanes);
  Registers computeConcat(graph::ConcatOp op, llvm::ArrayRef<Lane> lanes);
  Registers computeGather(graph::GatherOp op, llvm::ArrayRef<Lane> lanes);
  Dim bindPosition(mlir::Value position, DType dtype, const Dim &extent);
  Registers computeSearch(graph::SearchOp op, llvm::ArrayRef<Lane> lanes);
  Registers computeMerge(graph::MergeRunsOp op, llvm::ArrayRef<Lane> lanes);
  Registers computePool(graph::PoolOp op, llvm::ArrayRef<Lane> lanes);
  Registers computeContraction(const Contraction &c,
                               llvm::ArrayRef<Lane> lanes);

  mlir::ValueRange buffers;
  TensorMemory memory;
  std::unordered_map<Element, mlir::Value, ElementHash> elements;
};

/// The bytes of a tensor's first element, zero-extended.
uint64_t firstElementBits(const HostTensor &tensor);

} // namespace graphc::emit

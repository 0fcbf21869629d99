// Builds the body of one kernel: ids, index arithmetic and control flow.
#pragma once

#include "dialects/kernel/KernelOps.h"

#include <unordered_map>

namespace graphc::emit {

using Registers = llvm::SmallVector<mlir::Value>;

/// Adds the dialects that kernels are written in.
void registerKernelDialects(mlir::DialectRegistry &registry);

/// Emitters compute with Dims, which simplify, and turn them into instructions
/// only where a register is needed. A mask is an i1 register; null means true.
class KernelBuilder {
public:
  explicit KernelBuilder(kernel::FuncOp func, const Target &target);

  /// Sets the launch geometry and emits `body` for one of `count` workgroups.
  /// With `subgroups`, consecutive thread ids share a subgroup.
  void launch(const Dim &count, int64_t workgroupSize, bool subgroups,
              llvm::function_ref<void(Dim workgroup, Dim thread)> body);

  /// Names a register that is known to lie in 0 .. extent - 1.
  Dim bind(mlir::Value value, const Dim &extent);
  /// The same for an expression, whose structure is then hidden.
  Dim bind(const Dim &value, const Dim &extent);
  /// `value`, or the last position where it lies beyond `extent`.
  Dim clamp(const Dim &value, const Dim &extent);
  /// The i32 register that holds `value`.
  mlir::Value materialize(const Dim &value);

  /// `mask` and also `value >= 0`.
  mlir::Value andNonNegative(mlir::Value mask, const Dim &value);
  mlir::Value andLess(mlir::Value mask, const Dim &value, const Dim &bound) {
    return andNonNegative(mask, bound - 1 - value);
  }
  mlir::Value both(mlir::Value mask, mlir::Value other);
  bool isNever(mlir::Value mask) const { return mask == never; }
  /// `lhs` where `mask` holds, `rhs` elsewhere.
  mlir::Value select(mlir::Value mask, mlir::Value lhs, mlir::Value rhs);

  void when(mlir::Value mask, llvm::function_ref<void()> body);
  /// What `body` makes of `values` where `mask` holds, and `values` elsewhere.
  Registers update(mlir::Value mask, Registers values,
                   llvm::function_ref<Registers(Registers)> body);
  using LoopBody = llvm::function_ref<Registers(Dim step, Registers carried)>;
  /// A loop of `count` steps, which threads `carried` through `body`.
  Registers loop(const Dim &count, Registers carried, LoopBody body);
  /// Visits each index of `shape`, unrolling at most `unroll` of them.
  Registers loopNest(llvm::ArrayRef<Dim> shape, int64_t unroll,
                     Registers carried,
                     llvm::function_ref<Registers(Index, Registers)> body);
  /// The most loop iterations that one invocation may run.
  int64_t iterationBound() const { return iterations; }
  /// Roughly how many instructions it runs, if it takes every branch.
  Dim countInstructions() const {
    return countInstructions(*openBlocks.front());
  }

  /// Emits `loads`, then `work`, and then what `loads` computed from the memory
  /// that it read, so that `work` hides the latency of those reads.
  void overlap(llvm::function_ref<void()> loads,
               llvm::function_ref<void()> work);

  mlir::Value shared(int64_t bytes);
  void barrier();
  /// Moves `words` (1, 2 or 4) words; `chunk` counts units of that size.
  Registers load(mlir::Value buffer, const Dim &chunk, int64_t words,
                 mlir::Value mask = nullptr);
  void store(mlir::Value buffer, const Dim &chunk, mlir::ValueRange words);

  mlir::Value shiftRight(mlir::Value word, const Dim &bits);
  mlir::Value fma(mlir::Value a, mlir::Value b, mlir::Value c);

  /// Whether a register made earlier can be used at the insertion point.
  bool isVisible(mlir::Value value) const;

  mlir::ImplicitLocOpBuilder b;
  const Target &target;

private:
  Dim countInstructions(mlir::Block &block) const;
  mlir::Value constant(int64_t value);
  mlir::Value materialize(const DimAtom &atom);
  mlir::Value materializeDivision(const DimAtom &atom);
  template <typename Op, typename... Args>
  mlir::Value createAtEntry(Args &&...args);
  template <typename Op>
  mlir::Value createOnce(mlir::Value lhs, mlir::Value rhs);
  void inBlock(mlir::Block *block, llvm::function_ref<void()> body);

  kernel::FuncOp func;
  mlir::Value never;
  llvm::SmallVector<mlir::Block *> openBlocks;
  std::unordered_map<Dim, mlir::Value, DimHash> registers, conditions;
  llvm::DenseMap<mlir::Value, Dim> names;
  /// The most steps of each loop, in terms of extents.
  llvm::DenseMap<mlir::Operation *, Dim> stepCounts;
  llvm::DenseMap<std::tuple<mlir::TypeID, mlir::Value, mlir::Value>,
                 mlir::Value>
      operations;
  int64_t symbolCount = 0, iterations = 0, repeats = 1;
};

} // namespace graphc::emit

// A program under construction, and the check that the pipeline keeps its
// meaning.
#pragma once

#include "dialects/graph/GraphBuilder.h"
#include "passes/graph/Formula.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <gtest/gtest.h>
#include <random>

namespace graphc::graph {

using Ints = llvm::SmallVector<int64_t>;

/// The options of a convolution, the same along every spatial axis.
struct ConvOptions {
  int64_t stride = 1, dilation = 1, low = 0, high = 0, groups = 1;
  bool transposed = false;
};

class Program {
public:
  explicit Program(unsigned seed = 1);

  Formula input(const Dims &shape, DType dtype = DType::F32);
  /// A constant of random elements between `lo` and `hi`.
  Formula weights(const Ints &shape, double lo = -1, double hi = 1);
  /// Has random weights that keep the input's magnitude.
  Formula conv(mlir::Value x, int64_t channels, int64_t taps,
               ConvOptions options = {});
  Formula linear(mlir::Value x, int64_t channels);
  Formula transpose(mlir::Value x, const Ints &order);
  template <typename Op, typename... Args>
  Formula create(Args &&...args) {
    return {builder, builder.create<Op>(std::forward<Args>(args)...)};
  }
  void finish(llvm::ArrayRef<mlir::Value> results);

  /// Optimizes a copy. For each of `runs`, its results on random inputs must
  /// match the program's.
  void expectSameResults(bool f16,
                         llvm::ArrayRef<SymbolValues> runs = {SymbolValues()});

  /// How many ops the last optimized copy has, not counting packed weights.
  template <typename Op>
  int count() {
    int found = 0;
    optimized->walk([&](Op op) {
      found += !op->getOperand(0).template getDefiningOp<ConstantOp>();
    });
    return found;
  }

private:
  HostTensor randomTensor(DType dtype, const Ints &shape, double lo, double hi);

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module, optimized;
  mlir::func::FuncOp function;
  mlir::OpBuilder opBuilder{&context};
  std::mt19937 random;

public:
  GraphBuilder builder{opBuilder, opBuilder.getUnknownLoc()};
};

} // namespace graphc::graph

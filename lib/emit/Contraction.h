// Matrix products and both kinds of convolution, as one kind of problem:
//
//   result[i] = sum over r of lhs[lhsAt(i, r)] * rhs[rhsAt(i, r)]
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::emit {

/// An index that counts only where every condition is at least zero.
struct Access {
  Index index;
  Dims conditions;
};

class Contraction {
public:
  /// Nothing if `op` is not a contraction.
  static std::optional<Contraction> match(mlir::Operation *op);

  Access lhsAt(llvm::ArrayRef<Dim> result, llvm::ArrayRef<Dim> reduction) const;
  Access rhsAt(llvm::ArrayRef<Dim> result, llvm::ArrayRef<Dim> reduction) const;
  /// The result's index for a place in one of the matrix products.
  Index resultAt(const Dim &batch, const Dim &row, const Dim &column) const;

  /// The taps along the innermost spatial axis, if each reads what its
  /// neighbour reads for another row, `tapDistance` rows away; otherwise 1.
  int64_t slidingTaps() const;
  int64_t tapDistance() const { return dilations.back(); }
  /// The same problem with extra rows after each line of pixels, so that
  /// sliding taps find the padding there, and not the next line.
  Contraction withGapsBetweenLines() const;
  /// At least zero where a result index is not in such a gap.
  Dim gapCondition(llvm::ArrayRef<Dim> result) const;

  bool isConvolution() const { return !strides.empty(); }
  /// The filter's positions; 1 for a matrix product.
  int64_t taps() const;
  Dim depth() const { return product(reductionShape); }
  /// What the tiled and matrix-vector kernels sum in.
  DType sumType() const {
    return isFloat(graph::dtypeOf(result)) ? DType::F32 : DType::I32;
  }
  Dim flops() const { return batches * rows * columns * depth() * 2; }

  mlir::Value lhs, rhs, result;
  /// The same work as `batches` products of [rows, depth] by [depth, columns].
  /// A convolution's batches are its groups, and its rows are its pixels.
  Dim batches, rows, columns;
  /// A convolution's taps and then its channels.
  Dims reductionShape;

private:
  template <typename Op>
  void describeConvolution(Op op);
  /// Moves the channels between their place in the op and the last axis.
  Dims toChannelsLast(llvm::ArrayRef<Dim> axes) const;
  Dims fromChannelsLast(llvm::ArrayRef<Dim> axes) const;

  llvm::ArrayRef<int64_t> strides, dilations;
  llvm::ArrayRef<Dim> low, high;
  Dims inputShape, resultShape;
  bool channelsLast = true, transposed = false;
};

} // namespace graphc::emit

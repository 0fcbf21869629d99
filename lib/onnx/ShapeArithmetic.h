// Runs graph ops on small tensors whose elements are expressions of extents.
#pragma once

#include "lib/onnx/Tensor.h"

namespace graphc::onnx {

/// numerator / denominator * factor. Integers and bools use `numerator` alone.
/// A float may use one of the other two, which stands for one rounded
/// operation.
struct SymbolicNumber {
  Dim numerator;
  Dim denominator = 1;
  double factor = 1;

  bool isWhole() const { return denominator == Dim(1) && factor == 1; }
};

struct SymbolicTensor {
  /// Shape arithmetic works on lists about as long as a rank.
  static constexpr int64_t kMaxElements = 256;

  Ints shape;
  std::vector<SymbolicNumber> elements;

  static SymbolicTensor from(const HostTensor &tensor);
  /// The tensor, unless an element is symbolic.
  std::optional<HostTensor> toHost(DType dtype) const;
  /// The elements, if all are whole numbers.
  std::optional<Dims> toDims() const;
};

/// The result of `op`, whose shape is fixed, or nothing if it has no spelling.
/// With `guards`, results that hold under a guard are given too.
std::optional<SymbolicTensor>
evaluateSymbolically(mlir::Operation *op, ArrayRef<SymbolicTensor> operands,
                     GraphBuilder *guards);

/// floor(extent * scale), with the product rounded to f32 as runtimes do it.
/// May guard the extent's size, which without `guards` gives nothing.
std::optional<Dim> scaleExtent(const Dim &extent, double scale,
                               GraphBuilder *guards);

/// 1 where `value` is positive, and 0 elsewhere.
Dim isPositive(const Dim &value);

} // namespace graphc::onnx

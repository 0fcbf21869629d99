// The ways to compute a contraction. An op's `algorithm` attribute names one;
// without it, a cost model chooses.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

inline constexpr llvm::StringLiteral kAlgorithmAttr = "algorithm";

/// Tuning results store these numbers.
enum class Algorithm : uint8_t {
  Direct,   ///< Each thread sums for a few results of its own.
  Implicit, ///< One tiled product, whose loader follows the windows.
  Im2col,   ///< The windows are stored as rows, and then multiplied.
  Col2im,   ///< A product for all taps, whose overlaps are then added.
  Phases,   ///< A plain convolution for each phase of the stride.
  SplitK,   ///< Products over parts of the depth, which are then added.
};

inline constexpr llvm::StringLiteral kAlgorithmNames[] = {
    "direct", "implicit", "im2col", "col2im", "phases", "split_k"};

inline llvm::StringRef nameOf(Algorithm algorithm) {
  return kAlgorithmNames[size_t(algorithm)];
}

/// Nothing if the attribute is absent or names none.
inline std::optional<Algorithm> algorithmOf(mlir::Operation *op) {
  if (auto name = op->getAttrOfType<mlir::StringAttr>(kAlgorithmAttr))
    for (auto [number, known] : llvm::enumerate(kAlgorithmNames))
      if (name == known)
        return Algorithm(number);
  return std::nullopt;
}

inline void setAlgorithm(mlir::Operation *op, Algorithm algorithm) {
  op->setAttr(kAlgorithmAttr,
              mlir::StringAttr::get(op->getContext(), nameOf(algorithm)));
}

} // namespace graphc::graph

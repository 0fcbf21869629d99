// Orders of axes, in the sense of `graph.transpose`.
#pragma once

#include "lib/support/Dim.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace graphc::graph {

using Permutation = llvm::SmallVector<int64_t>;

inline Permutation identityOrder(int64_t rank) {
  return llvm::to_vector(llvm::seq(rank));
}

/// Entry `i` of the result is `values[order[i]]`.
template <typename Values>
auto permute(const Values &values, llvm::ArrayRef<int64_t> order) {
  return llvm::map_to_vector(order, [&](int64_t axis) { return values[axis]; });
}

inline Permutation invert(llvm::ArrayRef<int64_t> order) {
  Permutation inverse(order.size());
  for (auto [position, axis] : llvm::enumerate(order))
    inverse[axis] = position;
  return inverse;
}

/// `order` without the axes that have extent 1 in `shape`, which can be put
/// anywhere without moving an element.
inline Permutation withoutUnitAxes(llvm::ArrayRef<int64_t> order,
                                   llvm::ArrayRef<Dim> shape) {
  return llvm::filter_to_vector(order,
                                [&](int64_t axis) { return shape[axis] != 1; });
}

/// The order that transposes each matrix of a tensor of `rank`.
inline Permutation swapLastTwo(int64_t rank) {
  Permutation order = llvm::to_vector(llvm::seq(rank));
  std::swap(order[rank - 2], order[rank - 1]);
  return order;
}

} // namespace graphc::graph

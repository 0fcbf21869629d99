// What both weight packing and kernel choice ask of a convolution.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// Whether `op` is a convolution, of either kind, whose groups have too few
/// result channels to be worth a matrix product each: a depthwise one, say.
inline bool hasThinGroups(mlir::Operation *op) {
  auto thin = [](auto conv) {
    auto groups = conv ? int64_t(conv.getGroups()) : 1;
    return groups > 1 && shapeOf(conv.getFilter())[0].range().hi < 8 * groups;
  };
  return thin(llvm::dyn_cast<ConvOp>(op)) ||
         thin(llvm::dyn_cast<ConvTransposeOp>(op));
}

} // namespace graphc::graph

// Contractions as other contractions. Each rewrite gives a value of its op's
// type, and needs its query to hold.
#pragma once

#include "dialects/graph/Algorithm.h"
#include "dialects/graph/GraphBuilder.h"

namespace graphc::graph {

/// Whether `algorithm` can compute `op`.
bool canUse(mlir::Operation *op, Algorithm algorithm);

/// Those that may be the fastest on the module's target, the likeliest first.
/// Empty if `op` is not a contraction.
llvm::SmallVector<Algorithm> rankAlgorithms(mlir::Operation *op);

bool canStoreWindows(ConvOp op);
mlir::Value storeWindows(ConvOp op, GraphBuilder &builder);

bool canAddOverlaps(ConvTransposeOp op);
mlir::Value addOverlaps(ConvTransposeOp op, GraphBuilder &builder);

bool canSplitPhases(ConvTransposeOp op);
mlir::Value splitPhases(ConvTransposeOp op, GraphBuilder &builder);

/// Has a product whose elements are still to be added stored as f32 at least.
mlir::Value widenPartialSums(GraphBuilder &builder, mlir::Value sums);

/// The deepest product that stays within a thread's limit of loop iterations.
inline constexpr int64_t kLongestDepth = 1 << 18;

/// The parts that would fill the device, and are short enough for one kernel.
int64_t countDepthParts(MatmulOp op);
/// The parts of a product by weights that pay because the kernel of a norm
/// behind it adds them, or 1.
int64_t countFreeDepthParts(MatmulOp op);
mlir::Value splitDepth(MatmulOp op, GraphBuilder &builder);

} // namespace graphc::graph

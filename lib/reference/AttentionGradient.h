// The parts of attention's backward pass.
#pragma once

#include "dialects/graph/GradientOps.h"

namespace graphc::reference {

/// `causal` is empty or holds the offset, and `shape` is the result's.
HostTensor attentionStatistics(graph::AttentionStatisticsOp op,
                               llvm::ArrayRef<HostTensor> operands,
                               llvm::ArrayRef<int64_t> causal,
                               llvm::ArrayRef<int64_t> shape);
HostTensor attentionGradient(graph::AttentionGradientOp op,
                             llvm::ArrayRef<HostTensor> operands,
                             llvm::ArrayRef<int64_t> causal,
                             llvm::ArrayRef<int64_t> shape);

} // namespace graphc::reference

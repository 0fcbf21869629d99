// The kernels of attention's backward pass: `attention_statistics`, and
// `attention_gradient` for each of the three operands.
#pragma once

#include "lib/emit/Emitter.h"

namespace graphc::emit {

const Emitter &attentionBackwardEmitter();

bool isAttentionBackward(mlir::Operation *op);
/// Whether the target has a kernel for such an op.
bool canFuseAttentionBackward(mlir::Operation *op, const Target &target);
/// Scores that causal masking hides count too.
Dim countAttentionBackwardFlops(mlir::Operation *op);

} // namespace graphc::emit

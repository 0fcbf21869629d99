// The SPIR-V of ops that compute in registers.
#pragma once

#include "lib/spirv/ShaderBuilder.h"

namespace graphc {

/// Lowers an op of arith or math on the lowered `operands`. Gives null for an
/// op that kernels may not use.
mlir::Value lowerArithmetic(ShaderBuilder &shader, mlir::Operation *op,
                            mlir::ValueRange operands);

/// Rounds two floats to f16 and joins them in a word, with the device's own
/// conversion if `native`.
mlir::Value packHalves(ShaderBuilder &shader, mlir::Value low, mlir::Value high,
                       bool native);

/// The vector of the two floats that `word` stores as f16.
mlir::Value unpackHalves(ShaderBuilder &shader, mlir::Value word, bool native);

} // namespace graphc

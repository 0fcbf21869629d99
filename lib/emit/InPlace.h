// Whether a kernel can write a result over one of its inputs.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::emit {

/// True only if `result` comes from a fusion in which each element of `input`,
/// which has the same type, is read just by the thread that then stores the
/// result's element at that place.
bool mayOverwrite(mlir::Value result, mlir::Value input, const Target &target);

/// Has the kernel of `result` compiled so that the two may share an address.
void markAliased(mlir::Value result, mlir::Value input);

} // namespace graphc::emit

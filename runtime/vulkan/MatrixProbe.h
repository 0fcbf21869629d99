// Finds out on the device how it holds cooperative matrices.
#pragma once

#include "runtime/MatrixLayout.h"
#include "runtime/vulkan/Context.h"

namespace graphc::runtime::vulkan {

/// Runs a small kernel, and says whether every element is where `layout` says.
Result<bool> hasMatrixLayout(const ContextRef &context,
                             const MatrixLayout &layout);

} // namespace graphc::runtime::vulkan

// Turns a kernel's SPIR-V into the text of a shading language.
#pragma once

#include "lib/spirv/Spirv.h"

#include <string>

namespace graphc {

enum class ShadingLanguage : uint8_t { Glsl, Hlsl, Msl };

/// The binding with which to compile a kernel that is meant for `language`.
KernelBinding getBindingFor(ShadingLanguage language);

/// Fails for what the language or SPIRV-Cross lacks, such as cooperative
/// matrices. Kernels of the portable target always succeed.
llvm::Expected<std::string> crossCompile(const SpirvKernel &kernel,
                                         ShadingLanguage language);

} // namespace graphc

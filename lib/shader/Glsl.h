// Compiles a user's GLSL.
#pragma once

#include "llvm/Support/Error.h"

#include <map>
#include <vector>

namespace graphc::shader {

/// The SPIR-V of a compute shader. Errors give `file`, the line and its text,
/// and `#include "..."` looks beside `file`.
llvm::Expected<std::vector<uint32_t>>
compileGlsl(const std::string &source, const std::string &file,
            const std::map<std::string, std::string> &defines = {});

} // namespace graphc::shader

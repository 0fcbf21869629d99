// What --target means, and what its absence means.
#pragma once

#include "lib/compiler/Ir.h"
#include "tools/graphc/Commands.h"

namespace graphc::cli {

/// `portable`, `native` (that of --device) or a JSON file.
llvm::Expected<Target> resolveTarget(const std::string &name,
                                     const Options &options);

/// That of --target, else the one that `program` names, else `native`. Where
/// there is no Vulkan device and none was asked for, `portable`, with a note.
llvm::Expected<Target> chooseTarget(const compiler::Ir &program,
                                    const Options &options);

} // namespace graphc::cli

// A plan's dispatches, as `inspect` and `bench` describe them.
#pragma once

#include "runtime/ModuleContents.h"

#include "llvm/Support/JSON.h"

namespace graphc::cli {

/// The source nodes on one line, the middle ones left out if there are many.
std::string describeNodes(const runtime::Dispatch &dispatch);

/// The kernel, the source nodes, and the work for these values of the symbols.
llvm::json::Object toJson(const runtime::Dispatch &dispatch,
                          const runtime::Plan &plan,
                          const runtime::SymbolBindings &symbols);

/// The width of a column of kernel names.
size_t longestKernelName(const runtime::Plan &plan);

} // namespace graphc::cli

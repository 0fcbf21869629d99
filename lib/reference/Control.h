// Runs blocks of ops, and the ops that decide what runs.
#pragma once

#include "lib/reference/Interpreter.h"

namespace graphc::reference {

/// The extents' values, or an error that names one without.
llvm::Expected<llvm::SmallVector<int64_t>>
valuesOf(llvm::ArrayRef<Dim> dims, const SymbolValues &symbols);

/// Says where `error` arose.
llvm::Error locate(mlir::Operation *op, llvm::Error error);

/// Gives the terminator's operands.
llvm::Expected<std::vector<HostTensor>>
runBlock(mlir::Block &block, llvm::ArrayRef<HostTensor> arguments,
         SymbolValues symbols,
         llvm::function_ref<void(size_t, size_t)> progress);

} // namespace graphc::reference

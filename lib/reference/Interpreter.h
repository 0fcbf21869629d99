// The reference interpreter: plain loops that define the right answer.
#pragma once

#include "lib/support/Dim.h"
#include "lib/support/HostTensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <vector>

namespace graphc::reference {

/// Runs one graph op, a fusion too.
llvm::Expected<std::vector<HostTensor>>
evaluate(mlir::Operation *op, llvm::ArrayRef<HostTensor> operands,
         const SymbolValues &symbols = {});

/// The values of the program's symbols, found in the shapes of `inputs`. Checks
/// the inputs' types, shapes and ranges, and the guards.
llvm::Expected<SymbolValues> bindSymbols(mlir::func::FuncOp program,
                                         llvm::ArrayRef<HostTensor> inputs);

/// Runs a program of graph ops. `progress` hears (ops done, ops in all).
llvm::Expected<std::vector<HostTensor>>
run(mlir::func::FuncOp program, llvm::ArrayRef<HostTensor> inputs,
    llvm::function_ref<void(size_t, size_t)> progress = nullptr);

} // namespace graphc::reference

// Bounds a whole program, and judges results by those bounds.
#pragma once

#include "tools/graphc-fuzz/Bounds.h"
#include "tools/graphc-fuzz/Verdict.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace graphc::fuzz {

/// Fails if the program refuses the inputs, or if rounding decides a symbol.
llvm::Expected<std::vector<Bounded>> predict(mlir::func::FuncOp program,
                                             llvm::ArrayRef<HostTensor> inputs,
                                             bool f16);

/// Runs a program of `Phase::Kernel` on the simulator.
llvm::Expected<std::vector<HostTensor>>
simulate(mlir::func::FuncOp program, llvm::ArrayRef<HostTensor> inputs);

/// Says how `got` lies outside `wanted`, or gives nothing if it does not.
std::optional<std::string> findMismatch(const HostTensor &got,
                                        const Bounded &wanted,
                                        Sharpness &sharpness);

} // namespace graphc::fuzz

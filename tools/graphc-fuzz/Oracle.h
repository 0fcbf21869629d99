// Bounds a whole program, and judges results by those bounds.
#pragma once

#include "tools/graphc-fuzz/Bounds.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace graphc::fuzz {

/// Fails if the program refuses the inputs, or if rounding decides a symbol.
llvm::Expected<std::vector<Bounded>> predict(mlir::func::FuncOp program,
                                             llvm::ArrayRef<HostTensor> inputs,
                                             bool f16);

/// Runs a program of `Phase::Kernel` on the simulator.
llvm::Expected<std::vector<HostTensor>>
simulate(mlir::func::FuncOp program, llvm::ArrayRef<HostTensor> inputs);

/// How much the comparisons could have noticed.
struct Sharpness {
  /// Results that have elements, and those of which most are exact or close.
  uint64_t outputs = 0, sharpOutputs = 0;
  /// An element is close if its radius is under a tenth of the magnitude that
  /// is usual in its tensor, and otherwise loose or unknown.
  uint64_t exact = 0, close = 0, loose = 0;
};

/// Says how `got` lies outside `wanted`, or gives nothing if it does not.
std::optional<std::string> findMismatch(const HostTensor &got,
                                        const Bounded &wanted,
                                        Sharpness &sharpness);

} // namespace graphc::fuzz

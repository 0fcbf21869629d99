// The distinct kernels of a module, compiled together.
#pragma once

#include "dialects/schedule/ScheduleOps.h"
#include "lib/spirv/Spirv.h"

namespace graphc {

/// A kernel is compiled once for each way in which dispatches bind it.
class KernelSet {
public:
  struct Variant {
    kernel::FuncOp func;
    KernelBinding binding;
    /// That of `func`, with a suffix for all but its first variant.
    std::string name;
    SpirvKernel spirv;
  };

  /// Finds the kernels of `program`'s dispatches.
  mlir::LogicalResult collect(schedule::ProgramOp program);
  /// Compiles all that were collected, in parallel.
  mlir::LogicalResult compile(mlir::MLIRContext *context);

  const Variant &of(schedule::DispatchOp dispatch) const {
    return variants[byDispatch.at(dispatch)];
  }

private:
  std::vector<Variant> variants;
  llvm::DenseMap<mlir::Operation *, size_t> byDispatch;
};

} // namespace graphc

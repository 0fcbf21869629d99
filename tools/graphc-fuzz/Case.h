// One program, with its inputs and the way in which it is compiled.
#pragma once

#include "dialects/graph/GraphOps.h"
#include "lib/compiler/Ir.h"
#include "tools/graphc-fuzz/Settings.h"

namespace graphc::fuzz {

using Tensors = std::vector<HostTensor>;

struct Case {
  std::shared_ptr<const compiler::Ir> program;
  /// The inputs of each run.
  std::vector<Tensors> runs;
  Settings settings;
  /// The program before its gradients were resolved.
  std::shared_ptr<const compiler::Ir> marked;
};

/// The case of `settings.seed`. It fails only if the compiler does.
llvm::Expected<Case> generate(const std::shared_ptr<mlir::MLIRContext> &context,
                              const Settings &settings);

/// Makes `values` the results of `main`, and erases what they do not need.
void setOutputs(mlir::func::FuncOp main, llvm::ArrayRef<mlir::Value> values);
mlir::Value addInput(mlir::func::FuncOp main, mlir::Type type);
/// Those that no op reads and that give no symbol its value.
llvm::BitVector findUnusedInputs(mlir::func::FuncOp main);

/// A smaller case for which `fails` still holds.
Case shrink(Case failing, llvm::function_ref<bool(const Case &)> fails);

} // namespace graphc::fuzz

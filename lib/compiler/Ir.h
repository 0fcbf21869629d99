// A program on its way through the compiler.
#pragma once

#include "lib/onnx/Import.h"
#include "passes/Pipeline.h"
#include "runtime/Module.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace graphc::compiler {

using onnx::ImportOptions;
using onnx::InputInfo;

/// A context with every dialect that a program passes through.
std::shared_ptr<mlir::MLIRContext> makeContext();

/// Owns a module and keeps its context alive. Errors start with `file()`.
class Ir {
public:
  Ir(std::shared_ptr<mlir::MLIRContext> context,
     mlir::OwningOpRef<mlir::ModuleOp> module, std::string file, Phase phase)
      : context(std::move(context)), owned(std::move(module)),
        name(std::move(file)), reached(phase) {}
  Ir(Ir &&) = default;
  /// Assignment would free the old context before its module.
  Ir &operator=(Ir &&) = delete;

  mlir::ModuleOp module() const { return *owned; }
  const std::string &file() const { return name; }
  Phase phase() const { return reached; }
  /// These three are for the phases before `Schedule`.
  mlir::func::FuncOp main() const;
  std::vector<InputInfo> inputs() const;
  std::vector<std::string> outputNames() const;
  /// The target that the module names, if any.
  std::optional<Target> target() const;

  /// Weights are shared, not copied.
  Ir clone() const;
  /// A copy that has been taken through the phases up to `phase`.
  llvm::Expected<Ir> lower(Phase phase, const Target &target,
                           const PipelineOptions &options) const;
  /// A module with a plan for each target, of which only the first is tuned.
  /// It may outlive this object.
  llvm::Expected<runtime::ModuleRef>
  compile(llvm::ArrayRef<Target> targets, const PipelineOptions &options) const;

  /// MLIR text that graphc reads again, with node names as locations.
  std::string print() const;

private:
  /// The two halves of `lower`. All plans of a module share the first, so that
  /// the weights are stored once, in the order that suits the first target.
  llvm::Expected<Ir> packFor(const Target &target,
                             const PipelineOptions &options) const;
  llvm::Expected<Ir> finish(Phase phase, const Target &target,
                            const PipelineOptions &options) const;

  std::shared_ptr<mlir::MLIRContext> context;
  mlir::OwningOpRef<mlir::ModuleOp> owned;
  std::string name;
  Phase reached;
};

/// The contents of a `.gcm` file.
std::string serialize(const runtime::Module &module);

} // namespace graphc::compiler

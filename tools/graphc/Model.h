// The MODEL of a command line: a source, or a module that is compiled already.
#pragma once

#include "lib/compiler/Source.h"
#include "tools/graphc/Commands.h"

namespace graphc::cli {

/// Exactly one of `source` and `module` is present.
struct Model {
  static llvm::Expected<Model> open(const Options &options);

  /// For work that a module cannot do, which `purpose` names.
  llvm::Error requireSource(llvm::StringRef purpose) const;
  /// The source's program, or nothing for a module.
  llvm::Expected<std::optional<compiler::Ir>>
  import(const Options &options, const onnx::ImportOptions &extents) const;

  std::string path;
  std::vector<onnx::InputInfo> inputs;
  std::optional<compiler::Source> source;
  /// With --target, only the plan for that target is kept.
  runtime::ModuleRef module;
};

/// `program.compile`, with progress.
llvm::Expected<runtime::ModuleRef> compile(const compiler::Ir &program,
                                           llvm::ArrayRef<Target> targets,
                                           const Options &options);

} // namespace graphc::cli

// A model as its author wrote it: ONNX, or the graph dialect as text.
#pragma once

#include "lib/compiler/Ir.h"

#include <variant>

namespace graphc::compiler {

/// A parsed file, whose extents are not settled yet. Errors start with `file`.
class Source {
public:
  /// External data is found in `folder`, and refused without one.
  static llvm::Expected<Source>
  fromOnnx(std::shared_ptr<llvm::MemoryBuffer> bytes, const std::string &file,
           std::optional<std::string> folder);

  /// The program is `@main`, or the only function. Arguments and results
  /// without a `graph.name` are called `input0`, `output0` and so on. Text that
  /// has fusions or launches is in `Phase::Optimized`, and is not fused again.
  static llvm::Expected<Source> fromMlir(llvm::StringRef bytes,
                                         const std::string &file);

  std::vector<InputInfo> inputs() const;
  bool isOnnx() const { return std::holds_alternative<onnx::Model>(parsed); }

  /// The inputs whose values a shape asks for, given or not, go to `wanted`.
  /// An ONNX file is imported into `context`, if one is given.
  llvm::Expected<Ir>
  import(const ImportOptions &options,
         std::vector<std::string> *wanted = nullptr,
         std::shared_ptr<mlir::MLIRContext> context = nullptr) const;

private:
  Source(std::string file, std::variant<onnx::Model, Ir> parsed)
      : file(std::move(file)), parsed(std::move(parsed)) {}

  std::string file;
  std::variant<onnx::Model, Ir> parsed;
};

} // namespace graphc::compiler

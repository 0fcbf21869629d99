// Reads ONNX models into the graph dialect.
#pragma once

#include "lib/support/Dim.h"
#include "lib/support/HostTensor.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>
#include <vector>

namespace graphc::onnx {

/// An input as the file declares it. An axis without a number is an unbounded
/// symbol, named by the file or else `<input>_<axis>`.
struct InputInfo {
  std::string name;
  DType dtype;
  /// Nothing when the file gives no rank.
  std::optional<Dims> shape;
  /// A weight listed as an input: it is a constant unless `shapes` names it.
  bool hasDefault = false;
};

struct ImportOptions {
  /// Values or ranges of symbols, by name.
  std::map<std::string, Range> dims;
  /// Values or ranges of each axis of an input, by the input's name.
  std::map<std::string, std::vector<Range>> shapes;
  /// Inputs whose values are known. One is read only if it decides a shape or
  /// an attribute, and it stays an argument of the program.
  std::map<std::string, HostTensor> values;
};

/// A parsed file. Weights stay in its bytes, which imported modules keep alive.
class Model {
public:
  /// External data is found in `folder`, and refused without one.
  static llvm::Expected<Model> parse(std::shared_ptr<llvm::MemoryBuffer> bytes,
                                     std::optional<std::string> folder);

  llvm::ArrayRef<InputInfo> inputs() const;

  /// A module with the function `@main`, or null after diagnostics. The names
  /// of the inputs whose `values` are asked for are added to `specialisedOn`.
  mlir::OwningOpRef<mlir::ModuleOp>
  import(mlir::MLIRContext &context, const ImportOptions &options,
         std::vector<std::string> *specialisedOn = nullptr) const;

  struct Contents;

private:
  std::shared_ptr<const Contents> contents;
};

/// Reads a serialised TensorProto, the `.pb` files of ONNX's test data.
llvm::Expected<NamedTensor> parseTensor(llvm::StringRef bytes);

/// The page of supported operators, in Markdown.
std::string describeOperators();

} // namespace graphc::onnx

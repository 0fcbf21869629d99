// The checks that the ops' type inference shares. Private to the dialect.
#pragma once

#include "dialects/graph/GraphOps.h"

#include <fmt/format.h>

namespace graphc::graph {

/// One run of an op's inference. Each check reports its own failure, in terms
/// that suit the user of any frontend.
class Inference {
public:
  Inference(mlir::MLIRContext *context, std::optional<mlir::Location> location,
            llvm::SmallVectorImpl<mlir::Type> &results)
      : context(context), location(location), results(results) {}

  template <typename... Args>
  mlir::LogicalResult fail(fmt::format_string<Args...> format, Args &&...args) {
    return report(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  mlir::LogicalResult report(const std::string &message,
                             const std::string &note = "");

  /// Ends the inference with this result, unless an extent is negative.
  mlir::LogicalResult give(llvm::ArrayRef<Dim> shape, DType dtype);
  mlir::LogicalResult giveTypeOf(mlir::Value value);

  /// The parser infers before anything has verified the operands.
  bool areTensors(mlir::ValueRange operands);
  bool isAxis(int64_t axis, mlir::Value input);
  bool areAscendingAxes(llvm::ArrayRef<int64_t> axes, mlir::Value input);
  /// Whether each of the lists called `names` has `count` entries.
  bool haveEntries(llvm::StringRef names, llvm::ArrayRef<size_t> sizes,
                   size_t count);
  bool arePositive(llvm::StringRef name, llvm::ArrayRef<int64_t> values);
  bool areNotNegative(llvm::StringRef name, llvm::ArrayRef<Dim> values);
  /// Reports that `operation` does not take `input`'s type, unless `allowed`.
  bool takes(llvm::StringRef operation, mlir::Value input, bool allowed);
  bool haveOneElementType(llvm::StringRef operation, mlir::Value lhs,
                          mlir::Value rhs);
  bool haveOneShape(llvm::StringRef operation, mlir::Value lhs,
                    mlir::Value rhs);

private:
  mlir::MLIRContext *context;
  std::optional<mlir::Location> location;
  llvm::SmallVectorImpl<mlir::Type> &results;
};

inline std::string prettyShape(mlir::Value value) {
  return pretty(shapeOf(value));
}

/// An attribute that is written in the op's dictionary. While the op is being
/// parsed it is still there, and has not yet become the `property`.
template <typename Attr, typename Adaptor>
Attr inherentAttr(Adaptor &op, llvm::StringRef name, Attr property) {
  mlir::DictionaryAttr written = op.getAttributes();
  Attr found = written ? written.getAs<Attr>(name) : Attr();
  return found ? found : property;
}

/// Defines `Op::inferReturnTypes` by the body that follows, in which `op` is
/// the adaptor and `infer` the Inference. The operands are graph tensors.
#define GRAPHC_INFER(Op)                                                       \
  static mlir::LogicalResult inferResult(Op::Adaptor op, Inference &infer);    \
  mlir::LogicalResult Op::inferReturnTypes(                                    \
      mlir::MLIRContext *context, std::optional<mlir::Location> location,      \
      Adaptor op, llvm::SmallVectorImpl<mlir::Type> &results) {                \
    Inference infer(context, location, results);                               \
    return infer.areTensors(op.getOperands()) ? inferResult(op, infer)         \
                                              : mlir::failure();               \
  }                                                                            \
  static mlir::LogicalResult inferResult(Op::Adaptor op, Inference &infer)

} // namespace graphc::graph

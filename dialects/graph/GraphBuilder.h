// Builds graph ops tersely, for frontends and passes.
#pragma once

#include "dialects/graph/GraphOps.h"

namespace graphc::graph {

/// An op whose operands do not fit gets a diagnostic at the current location
/// and gives a null value. A null operand gives a null result without another
/// diagnostic, so a composition needs one check at its end. Methods that would
/// change nothing return their operand.
class GraphBuilder {
public:
  GraphBuilder(mlir::OpBuilder &builder, mlir::Location location)
      : builder(builder), location(location) {}

  /// Takes the arguments of Op's generated builder, without the result type.
  template <typename Op, typename... Args>
  mlir::Value create(Args &&...args) {
    mlir::OperationState state(location, Op::getOperationName());
    Op::build(builder, state, builder.getNoneType(),
              std::forward<Args>(args)...);
    return createChecked(state);
  }

  /// Large tensors become blobs that share the tensor's bytes.
  mlir::Value constant(const HostTensor &tensor);
  /// A constant of rank 0.
  mlir::Value scalar(double value, DType dtype);
  /// The same for an integer that may be symbolic, or too long for a double.
  mlir::Value integer(const Dim &value, DType dtype);
  /// 0 .. size - 1 as i32, followed by `trailing` axes of extent 1.
  mlir::Value iota(const Dim &size, int64_t trailing = 0);
  /// `value` broadcast to the shape and type of `like`.
  mlir::Value splat(double value, mlir::Value like);

  mlir::Value unary(UnaryKind kind, mlir::Value input);
  /// These three broadcast their operands as NumPy does.
  mlir::Value binary(BinaryKind kind, mlir::Value lhs, mlir::Value rhs);
  mlir::Value compare(CompareKind kind, mlir::Value lhs, mlir::Value rhs);
  mlir::Value select(mlir::Value condition, mlir::Value lhs, mlir::Value rhs);
  mlir::Value cast(mlir::Value input, DType dtype);
  mlir::Value bitcast(mlir::Value input, DType dtype);

  /// Guards the element count where it cannot be proved.
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<Dim> shape);
  mlir::Value transpose(mlir::Value input, llvm::ArrayRef<int64_t> order);
  /// Adds leading axes and repeats axes of extent 1.
  mlir::Value broadcast(mlir::Value input, llvm::ArrayRef<Dim> shape);
  /// A slice along one axis.
  mlir::Value slice(mlir::Value input, int64_t axis, const Dim &start,
                    const Dim &size, int64_t step = 1);
  /// Pads with a constant.
  mlir::Value pad(mlir::Value input, llvm::ArrayRef<Dim> low,
                  llvm::ArrayRef<Dim> high, double value = 0);
  mlir::Value padAxis(mlir::Value input, int64_t axis, const Dim &low,
                      const Dim &high, mlir::Value value);
  mlir::Value gather(mlir::Value input, mlir::Value indices, int64_t axis);
  mlir::Value reduce(ReduceKind kind, mlir::Value input,
                     llvm::ArrayRef<int64_t> axes);

  /// Requires a relation between extents: nothing if it is proved, a diagnostic
  /// if it is disproved, and otherwise a guard. `message` says what is needed.
  mlir::LogicalResult require(GuardKind kind, const Dim &lhs, const Dim &rhs,
                              const llvm::Twine &message);
  /// Requires that `input` has `shape`, and spells its extents that way.
  mlir::Value respell(mlir::Value input, llvm::ArrayRef<Dim> shape,
                      const llvm::Twine &message);

  mlir::OpBuilder &builder;
  mlir::Location location;

private:
  mlir::Value createChecked(mlir::OperationState &state);
};

} // namespace graphc::graph

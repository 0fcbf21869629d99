// NumPy-like expressions over graph values, in which operators are written.
//
// Every function builds ops at the current node's location, and throws a
// Refusal where its operands do not fit, so no result needs checking.
#pragma once

#include "dialects/graph/GraphBuilder.h"
#include "lib/onnx/Refusal.h"

namespace graphc::onnx {

using graph::BinaryKind;
using graph::CompareKind;
using graph::GraphBuilder;
using graph::ReduceKind;
using graph::UnaryKind;
using llvm::ArrayRef;
using Ints = llvm::SmallVector<int64_t>;

class Tensor {
public:
  /// An optional input that is absent.
  Tensor() = default;
  /// Refuses a null value, whose diagnostic has been emitted, or an absurd
  /// size.
  Tensor(GraphBuilder &builder, mlir::Value value);

  explicit operator bool() const { return owner; }
  mlir::Value value() const { return result; }
  GraphBuilder &builder() const { return *owner; }

  DType dtype() const { return graph::dtypeOf(result); }
  Dims shape() const { return graph::shapeOf(result); }
  int64_t rank() const { return graph::rankOf(result); }
  /// Checks an axis and makes a negative one count from the end.
  int64_t axis(int64_t axis) const;
  Dim dim(int64_t axis) const { return shape()[this->axis(axis)]; }

private:
  GraphBuilder *owner = nullptr;
  mlir::Value result;
};

/// An op whose first operand is `input`.
template <typename Op, typename... Args>
Tensor create(const Tensor &input, Args &&...args) {
  GraphBuilder &builder = input.builder();
  return {builder,
          builder.create<Op>(input.value(), std::forward<Args>(args)...)};
}

/// An op whose arguments begin with a kind and then `input`.
template <typename Op, typename Kind, typename... Args>
Tensor createOfKind(Kind kind, const Tensor &input, Args &&...args) {
  GraphBuilder &builder = input.builder();
  return {builder,
          builder.create<Op>(kind, input.value(), std::forward<Args>(args)...)};
}

//===- Axes and extents ---------------------------------------------------===//

int64_t normalizeAxis(int64_t axis, int64_t rank);
/// Keeps the order, and refuses repeats.
Ints normalizeAxes(ArrayRef<int64_t> axes, int64_t rank);
/// begin, ..., end - 1.
Ints axisRange(int64_t begin, int64_t end);
/// The value of an extent that must not be symbolic; `what` names it.
int64_t fixedExtent(const Dim &extent, const char *what);
/// The shape that NumPy would broadcast both to. `broadcastTo` checks them.
Dims broadcastShapes(ArrayRef<Dim> a, ArrayRef<Dim> b);
Dims join(ArrayRef<Dim> a, ArrayRef<Dim> b);

/// These refuse with `message`, or guard what cannot be decided yet.
void requireLessEqual(GraphBuilder &builder, const Dim &a, const Dim &b,
                      const std::string &message);
void requireEqual(GraphBuilder &builder, const Dim &a, const Dim &b,
                  const std::string &message);
/// Requires `shape` of the tensor that `what` names, and spells it that way.
Tensor withShape(const Tensor &x, ArrayRef<Dim> shape, const char *what);

//===- Sources ------------------------------------------------------------===//

Tensor constant(GraphBuilder &builder, const HostTensor &value);
Tensor scalar(GraphBuilder &builder, double value, DType dtype);
Tensor scalarOf(GraphBuilder &builder, const Dim &value, DType dtype);
/// A scalar of the type of `like`.
Tensor numberLike(const Tensor &like, const Dim &value);
Tensor vectorOf(GraphBuilder &builder, ArrayRef<Dim> values, DType dtype);
/// 0 .. size - 1 as i32, followed by `trailing` axes of extent 1.
Tensor iota(GraphBuilder &builder, const Dim &size, int64_t trailing = 0);

//===- Elementwise --------------------------------------------------------===//

/// A tensor, or a number that takes the type of the tensor beside it.
class Operand {
public:
  Operand(const Tensor &tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}
  Tensor beside(const Operand &other) const;

private:
  Tensor tensor;
  double number = 0;
};

Tensor unary(UnaryKind kind, const Tensor &x);
Tensor binary(BinaryKind kind, const Operand &a, const Operand &b);
Tensor compare(CompareKind kind, const Operand &a, const Operand &b);
Tensor where(const Tensor &condition, const Operand &a, const Operand &b);
Tensor cast(const Tensor &x, DType dtype);
/// Casts 16-bit floats to f32, for intermediates that they could not hold.
Tensor widen(const Tensor &x);

Tensor operator-(const Tensor &x);
Tensor operator+(const Operand &a, const Operand &b);
Tensor operator-(const Operand &a, const Operand &b);
Tensor operator*(const Operand &a, const Operand &b);
Tensor operator/(const Operand &a, const Operand &b);
Tensor operator&(const Tensor &a, const Tensor &b);
Tensor operator|(const Tensor &a, const Tensor &b);
Tensor operator<(const Operand &a, const Operand &b);
Tensor operator<=(const Operand &a, const Operand &b);
Tensor operator>(const Operand &a, const Operand &b);
Tensor operator>=(const Operand &a, const Operand &b);
Tensor equal(const Operand &a, const Operand &b);
Tensor isNaN(const Tensor &x);
Tensor minimum(const Operand &a, const Operand &b);
Tensor maximum(const Operand &a, const Operand &b);
Tensor clamp(const Tensor &x, const Operand &low, const Operand &high);

//===- Data movement, reductions and products -----------------------------===//

Tensor reshape(const Tensor &x, ArrayRef<Dim> shape);
/// A tensor of one element, as rank 0.
Tensor asScalar(const Tensor &x);
/// Appends axes of extent 1.
Tensor withTrailingAxes(const Tensor &x, int64_t count);
/// `axes` are those of the result.
Tensor unsqueeze(const Tensor &x, ArrayRef<int64_t> axes);
Tensor squeeze(const Tensor &x, ArrayRef<int64_t> axes);
/// Makes one axis of those from `begin` up to `end`.
Tensor mergeAxes(const Tensor &x, int64_t begin, int64_t end);
/// Makes several axes of one.
Tensor splitAxis(const Tensor &x, int64_t axis, ArrayRef<Dim> extents);
Tensor transpose(const Tensor &x, ArrayRef<int64_t> order);
Tensor moveAxis(const Tensor &x, int64_t from, int64_t to);
Tensor broadcastTo(const Tensor &x, ArrayRef<Dim> shape);
Tensor slice(const Tensor &x, int64_t axis, const Dim &start, const Dim &size,
             int64_t step = 1);
/// One position of an axis, which is removed.
Tensor pick(const Tensor &x, int64_t axis, const Dim &position);
Tensor padAxis(const Tensor &x, int64_t axis, const Dim &low, const Dim &high,
               double value = 0);
Tensor concat(ArrayRef<Tensor> parts, int64_t axis);
/// Joins tensors along a new axis.
Tensor stack(ArrayRef<Tensor> parts, int64_t axis);
Tensor gather(const Tensor &x, const Tensor &indices, int64_t axis);
/// The axes, in any order, stay with extent 1.
Tensor reduce(ReduceKind kind, const Tensor &x, ArrayRef<int64_t> axes);
/// As NumPy's, with vectors and broadcast leading axes.
Tensor matmul(const Tensor &a, const Tensor &b);

} // namespace graphc::onnx

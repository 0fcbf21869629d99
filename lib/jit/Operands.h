// What the API's functions do to their operands: axes, promotion, broadcasting.
//
// A function must move from its tensor parameters on every path. They live as
// long as the caller's whole expression, and a tensor that is still referred to
// when it is computed gets stored.
#pragma once

#include "dialects/graph/GraphDialect.h"
#include "graphc/ops.hpp"
#include "lib/jit/Node.h"

namespace graphc::trace {

/// A position among `rank` axes, which `shape` has or will have.
int64_t resolveAxis(const char *name, int64_t axis, int64_t rank,
                    llvm::ArrayRef<int64_t> shape);
inline int64_t resolveAxis(const char *name, int64_t axis, const Tensor &x) {
  return resolveAxis(name, axis, x.ndim(), x.shape());
}
/// In ascending order.
Words resolveAxes(const char *name, const Axes &axes, const Tensor &x);

Shape broadcastShapes(const char *name, llvm::ArrayRef<int64_t> a,
                      llvm::ArrayRef<int64_t> b);
/// `broadcastTo` under another name, and on `device` if `x` has none.
Tensor broadcast(const char *name, Tensor x, Shape shape,
                 DeviceRef device = nullptr);

/// The type in which an operation on both computes.
DType promote(const Tensor &a, const Tensor &b);
DType promote(DType a, DType b);
/// For two weak numbers, which stay integers beyond the range of i64.
DType promoteWeak(DType a, DType b);
inline DType floatOf(DType dtype) {
  return isFloat(dtype) ? dtype : DType::F32;
}

/// A number is converted on the host, and must fit an integer type.
Tensor convert(const char *name, Tensor x, DType dtype);
inline Tensor toFloat(const char *name, Tensor x) {
  DType dtype = floatOf(x.dtype());
  return convert(name, std::move(x), dtype);
}

/// Indices of the types that kernels take.
Tensor toIndices(const char *name, Tensor indices);
graph::ScatterKind scatterKindOf(ScatterMode mode, DType dtype);

/// A scalar that is compiled into the program, for the constants of formulas.
Tensor literal(double value, DType dtype);

/// An operation whose result has the type and shape of `x`.
Tensor makeLike(const char *name, Op op, uint8_t kind, Tensor x,
                Words attributes = {});

} // namespace graphc::trace

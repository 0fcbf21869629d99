// Operations that choose elements by position, by rank or by coordinates.
#include "graphc/indexing.hpp"

#include "lib/jit/Composites.h"
#include "lib/jit/Operands.h"

using namespace graphc::trace;

namespace graphc {
namespace {

Tensor triangle(const char *name, bool lower, Tensor x, int64_t diagonal) {
  if (x.ndim() < 2)
    fail("{}: the shape {} has no matrices", name, quote(x.shape()));
  int64_t rows = x.shape(-2), columns = x.shape(-1);
  Tensor above = arange(columns, DType::I32, x.device()) -
                 expandDims(arange(rows, DType::I32, x.device()), 1);
  diagonal = std::clamp(diagonal, -rows, columns);
  Tensor zero = literal(0, x.dtype());
  return where(lower ? std::move(above) <= diagonal
                     : std::move(above) >= diagonal,
               std::move(x), std::move(zero));
}

/// What `takeAt` gives.
Shape shapeAt(const char *name, const Tensor &x, const Tensor &coordinates) {
  if (coordinates.ndim() == 0 || coordinates.shape(-1) > x.ndim())
    fail("{}: the last axis of the coordinates {} must count axes of {}", name,
         quote(coordinates.shape()), quote(x.shape()));
  Shape shape = coordinates.shape();
  shape.pop_back();
  shape.insert(shape.end(), x.shape().begin() + coordinates.shape(-1),
               x.shape().end());
  return shape;
}

/// `updates` broadcasts to `shape`.
Tensor put(Composite kind, Tensor x, Tensor indices, Tensor updates,
           const Shape &shape, ScatterMode mode, int64_t axis = 0) {
  const char *name = nameOf(kind);
  DType dtype = x.dtype();
  Tensor spread = broadcast(name, convert(name, std::move(updates), dtype),
                            shape, nodeOf(x).device);
  Operation operation{Op::Composite,
                      uint8_t(kind),
                      dtype,
                      x.shape(),
                      {int64_t(scatterKindOf(mode, dtype)), axis}};
  return make(name, std::move(operation), std::move(x),
              toIndices(name, std::move(indices)), std::move(spread));
}

} // namespace

Tensor tril(Tensor x, int64_t diagonal) {
  return triangle("tril", true, std::move(x), diagonal);
}

Tensor triu(Tensor x, int64_t diagonal) {
  return triangle("triu", false, std::move(x), diagonal);
}

Tensor oneHot(Tensor labels, int64_t classes, DType dtype) {
  constexpr const char *name = "oneHot";
  if (classes < 0)
    fail("{}: the number of classes, {}, must not be negative", name, classes);
  Tensor all = arange(classes, DType::I32, labels.device());
  return astype(expandDims(toIndices(name, std::move(labels)), -1) ==
                    std::move(all),
                dtype);
}

TopK topK(Tensor x, int64_t k, int64_t axis, bool largest) {
  constexpr const char *name = "topK";
  axis = resolveAxis(name, axis, x);
  Shape shape = x.shape();
  if (k < 0 || k > shape[axis])
    fail("{}: axis {} of {} has no {} elements", name, axis, quote(shape), k);
  shape[axis] = k;
  Tensor indices = make(name,
                        {Op::Composite,
                         uint8_t(Composite::TopK),
                         DType::I32,
                         shape,
                         {axis, largest},
                         {k}},
                        Tensor(x));
  return {takeAlongAxis(std::move(x), indices, axis), indices};
}

Tensor scatterAlongAxis(Tensor x, Tensor indices, Tensor updates, int64_t axis,
                        ScatterMode mode) {
  constexpr const char *name = "scatterAlongAxis";
  axis = resolveAxis(name, axis, x);
  if (indices.ndim() != x.ndim())
    fail("{}: the indices {} must have as many axes as {}", name,
         quote(indices.shape()), quote(x.shape()));
  Shape shape = x.shape();
  shape[axis] = indices.shape(axis);
  return put(Composite::PutAlongAxis, std::move(x),
             broadcast(name, std::move(indices), shape), std::move(updates),
             shape, mode, axis);
}

Tensor takeAt(Tensor x, Tensor coordinates) {
  constexpr const char *name = "takeAt";
  Operation operation{Op::Composite, uint8_t(Composite::TakeAt), x.dtype(),
                      shapeAt(name, x, coordinates)};
  if (x.size() == 0 && checkShape(name, operation.shape) > 0)
    fail("{}: {} is empty", name, quote(x.shape()));
  return make(name, std::move(operation), std::move(x),
              toIndices(name, std::move(coordinates)));
}

Tensor scatterAt(Tensor x, Tensor coordinates, Tensor updates,
                 ScatterMode mode) {
  Shape shape = shapeAt("scatterAt", x, coordinates);
  return put(Composite::PutAt, std::move(x), std::move(coordinates),
             std::move(updates), shape, mode);
}

Tensor gridSample(Tensor x, Tensor grid, const GridSampleOptions &options) {
  constexpr const char *name = "gridSample";
  if (x.ndim() < 3 || llvm::is_contained(llvm::drop_begin(x.shape(), 2), 0))
    fail("{}: the shape {} has no pixels", name, quote(x.shape()));
  if (grid.ndim() != x.ndim() || grid.shape(0) != x.shape(0) ||
      grid.shape(-1) != x.ndim() - 2)
    fail("{}: for the images {}, the grid must have {} axes, the first of "
         "extent {} and the last of {}, but is {}",
         name, quote(x.shape()), x.ndim(), x.shape(0), x.ndim() - 2,
         quote(grid.shape()));
  if (options.border == PadMode::Wrap)
    fail("{}: the border must be Constant, Edge or Reflect", name);
  Shape shape(grid.shape().begin(), grid.shape().end() - 1);
  shape.insert(shape.begin() + 1, x.shape(1));
  Operation operation{
      Op::Composite,
      uint8_t(Composite::GridSample),
      floatOf(x.dtype()),
      shape,
      {int64_t(options.mode), int64_t(options.border), options.alignCorners}};
  return make(name, std::move(operation), toFloat(name, std::move(x)),
              toFloat(name, std::move(grid)));
}

} // namespace graphc

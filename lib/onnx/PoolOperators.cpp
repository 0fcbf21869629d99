// Pools, over windows and over whole images.
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

using graph::PoolKind;

/// The node's window, placed on its input.
struct Pool {
  explicit Pool(Node &node)
      : input(node.imageInput(0)),
        window(node, node.intsAttr("kernel_shape", input.rank() - 2, 0, 1)),
        sizes(window.slideOver(node.builder, spatialExtents(input),
                               node.intAttr("ceil_mode", 0))) {}

  Tensor apply(PoolKind kind, const Tensor &x) const {
    auto allAxes = [](Ints spatial) {
      spatial.insert(spatial.begin(), 2, 1);
      return spatial;
    };
    return createOfKind<graph::PoolOp>(
        kind, x, allAxes(window.taps), allAxes(window.strides),
        allAxes(window.dilations), join({0, 0}, window.low),
        join({0, 0}, window.high), join({x.dim(0), x.dim(1)}, sizes));
  }

  Tensor input;
  Window window;
  Dims sizes;
};

/// Where in the input the first tap that equals each of `maxima` lies.
Tensor positionsOfMaxima(const Pool &pool, const Tensor &maxima,
                         bool columnMajor) {
  GraphBuilder &builder = maxima.builder();
  const Window &window = pool.window;
  int64_t rank = window.rank();
  Dims extents = spatialExtents(pool.input);
  auto number = [&](const Dim &value) {
    return scalarOf(builder, value, DType::I32);
  };

  // Both become [positions..., taps...].
  Tensor offsets = number(0), inside = scalar(builder, 1, DType::Bool);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Tensor at = iota(builder, pool.sizes[axis], 2 * rank - 1 - axis) *
                    window.strides[axis] +
                iota(builder, window.taps[axis], rank - 1 - axis) *
                    window.dilations[axis] -
                number(window.low[axis]);
    inside = inside & (at >= 0) & (at < number(extents[axis]));
    offsets = offsets * number(extents[axis]) + at;
  }
  Tensor taps = gather(mergeAxes(pool.input, 2, rank + 2), offsets, 2);
  Tensor wins =
      inside & (equal(taps, withTrailingAxes(maxima, rank)) | isNaN(taps));
  Ints tapAxes = axisRange(rank + 2, 2 * rank + 2);
  Tensor first =
      squeeze(reduce(ReduceKind::Min, where(wins, offsets, INT32_MAX), tapAxes),
              tapAxes);

  if (columnMajor) {
    Tensor rest = std::exchange(first, number(0));
    for (const Dim &extent : llvm::reverse(extents)) {
      first = first * number(extent) +
              binary(BinaryKind::Rem, rest, number(extent));
      rest = rest / number(extent);
    }
  }
  Tensor planes = iota(builder, maxima.dim(0) * maxima.dim(1), rank);
  planes = splitAxis(planes, 0, {maxima.dim(0), maxima.dim(1)});
  return cast(planes * number(product(extents)) + first, DType::I64);
}

Tensor maxPool(Node &node) {
  Pool pool(node);
  Tensor maxima = pool.apply(PoolKind::Max, pool.input);
  if (node.wantsOutput(1))
    node.setOutput(
        1, positionsOfMaxima(pool, maxima, node.intAttr("storage_order", 0)));
  return maxima;
}

Tensor averagePool(Node &node) {
  Pool pool(node);
  bool withPads = node.intAttr("count_include_pad", 0);
  return pool.apply(withPads ? PoolKind::MeanWithPads : PoolKind::Mean,
                    pool.input);
}

Tensor lpNorm(Node &node, llvm::function_ref<Tensor(const Tensor &)> sum) {
  Tensor x = widen(node.input(0));
  double p = node.countAttr("p", 2);
  Tensor norm =
      p == 2 ? unary(UnaryKind::Sqrt, sum(x * x))
             : binary(BinaryKind::Pow,
                      sum(binary(BinaryKind::Pow, unary(UnaryKind::Abs, x), p)),
                      1 / p);
  return cast(norm, node.input(0).dtype());
}

Tensor lpPool(Node &node) {
  Pool pool(node);
  return lpNorm(node,
                [&](const Tensor &x) { return pool.apply(PoolKind::Sum, x); });
}

Ints spatialAxes(Node &node) { return axisRange(2, node.imageInput(0).rank()); }

template <ReduceKind kind>
Tensor globalPool(Node &node) {
  return reduce(kind, node.input(0), spatialAxes(node));
}

Tensor globalLpPool(Node &node) {
  return lpNorm(node, [&](const Tensor &x) {
    return reduce(ReduceKind::Sum, x, spatialAxes(node));
  });
}

} // namespace

Operators poolOperators() {
  return {
      {"AveragePool", averagePool},
      {"GlobalAveragePool", globalPool<ReduceKind::Mean>},
      {"GlobalLpPool", globalLpPool},
      {"GlobalMaxPool", globalPool<ReduceKind::Max>},
      {"LpPool", lpPool},
      {"MaxPool", maxPool},
  };
}

} // namespace graphc::onnx

// Matmul and the convolutions, all as sums of vector-matrix products.
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"

namespace graphc::reference {
namespace {

/// sums[N] += vector[K] * matrix[K, N]
template <typename Math, typename Number>
void addProduct(Number *__restrict sums, const Number *vector,
                const Number *matrix, int64_t k, int64_t n) {
  for (int64_t row = 0; row < k; ++row, matrix += n) {
    Number factor = vector[row];
    for (int64_t column = 0; column < n; ++column)
      sums[column] = Math::add(sums[column], Math::mul(factor, matrix[column]));
  }
}

/// The order that moves axis `from` to position `to`.
Extents moveAxis(int64_t rank, int64_t from, int64_t to) {
  Extents order = llvm::to_vector(llvm::seq(rank));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return order;
}

/// The filter [O, taps..., C / groups] as [taps, groups, C / groups, O /
/// groups].
HostTensor matricesOf(const HostTensor &filter, int64_t groups) {
  Ints shape = filter.shape();
  return transpose(
      filter.reshaped({groups, shape.front() / groups,
                       countOf(shape.drop_front().drop_back()), shape.back()}),
      {2, 0, 3, 1});
}

/// A window links each of its `anchors` and taps to a position of `reached`. A
/// convolution reads there and writes at the anchor; its adjoint does the
/// opposite.
template <typename Math>
HostTensor convolveChannelsLast(const Convolution &conv,
                                const HostTensor &input,
                                const HostTensor &filter, Ints shape) {
  using Number = Math::Number;
  auto spatial = [](Ints all) { return all.drop_front().drop_back(); };
  Ints anchors = spatial(conv.transposed ? input.shape() : shape);
  Ints reached = spatial(conv.transposed ? shape : input.shape());
  Ints taps = spatial(filter.shape());
  int64_t k = filter.shape().back(), n = shape.back() / conv.groups;

  std::vector<Number> x = loadAll<Number>(input), y(countOf(shape));
  std::vector<Number> w = loadAll<Number>(matricesOf(filter, conv.groups));
  Extents anchor(anchors.size()), tap(taps.size());
  int64_t perImage = countOf(anchors), tapCount = countOf(taps);
  for (int64_t a = 0; a < shape[0] * perImage; ++a, advance(anchor, anchors))
    for (int64_t t = 0; t < tapCount; ++t, advance(tap, taps)) {
      int64_t r = a / perImage;
      bool inside = true;
      for (size_t axis = 0; axis < taps.size(); ++axis) {
        int64_t at = conv.window.position(axis, anchor[axis], tap[axis]);
        inside &= at >= 0 && at < reached[axis];
        r = r * reached[axis] + at;
      }
      int64_t from = conv.transposed ? a : r, to = conv.transposed ? r : a;
      for (int64_t g = 0; inside && g < conv.groups; ++g)
        addProduct<Math>(y.data() + (to * conv.groups + g) * n,
                         x.data() + (from * conv.groups + g) * k,
                         w.data() + (t * conv.groups + g) * k * n, k, n);
    }
  return storeAll(input.dtype(), shape, y);
}

} // namespace

HostTensor matmul(const HostTensor &lhs, const HostTensor &rhs, Ints shape) {
  int64_t m = shape[shape.size() - 2], n = shape.back();
  int64_t k = lhs.shape().back(), rows = countOf(shape.drop_back());
  return withMath(lhs.dtype(), [&]<typename Math>(Math) {
    using Number = Math::Number;
    std::vector<Number> a = loadAll<Number>(lhs), b = loadAll<Number>(rhs);
    std::vector<Number> c(rows * n);
    for (int64_t row = 0; row < rows; ++row)
      addProduct<Math>(c.data() + row * n, a.data() + row * k,
                       b.data() + row / m * k * n, k, n);
    return storeAll(lhs.dtype(), shape, c);
  });
}

HostTensor convolve(const Convolution &conv, const HostTensor &input,
                    const HostTensor &filter, Ints shape) {
  int64_t rank = input.rank(), channel = conv.channelsLast ? rank - 1 : 1;
  Extents toLast = moveAxis(rank, channel, rank - 1), movedShape;
  for (int64_t axis : toLast)
    movedShape.push_back(shape[axis]);
  HostTensor result = withMath(input.dtype(), [&]<typename Math>(Math) {
    return convolveChannelsLast<Math>(conv, transpose(input, toLast),
                                      transpose(filter, toLast), movedShape);
  });
  return transpose(result, moveAxis(rank, rank - 1, channel));
}

} // namespace graphc::reference

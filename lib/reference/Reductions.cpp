// Reductions, scans, scatters, pools, and the composites that are built on
// statistics.
#include "dialects/graph/Indexing.h"
#include "lib/reference/Elements.h"
#include "lib/reference/Ops.h"

using namespace graphc::graph;

namespace graphc::reference {
namespace {

/// A tensor with some axes moved last, so that each reduction is over a row.
template <typename Number>
class Rows {
public:
  Rows(const HostTensor &input, Ints axes) {
    for (int64_t axis = 0; axis < input.rank(); ++axis)
      if (!llvm::is_contained(axes, axis))
        order.push_back(axis);
    llvm::append_range(order, axes);
    HostTensor moved = transpose(input, order);
    shape.assign(moved.shape());
    count = countOf(moved.shape().drop_back(axes.size()));
    length = countOf(moved.shape().take_back(axes.size()));
    values = loadAll<Number>(moved);
  }

  llvm::MutableArrayRef<Number> operator[](int64_t row) {
    return {values.data() + row * length, size_t(length)};
  }

  /// The values as they are now, in the input's layout.
  HostTensor restore(DType dtype) const {
    Extents inverse(order.size());
    for (auto [position, axis] : llvm::enumerate(order))
      inverse[axis] = position;
    return transpose(storeAll(dtype, shape, values), inverse);
  }

  int64_t count, length;

private:
  Extents order, shape;
  std::vector<Number> values;
};

/// A mean is a sum here; the caller divides.
template <typename Math>
Math::Number combineAll(Math math, ReduceKind kind,
                        llvm::ArrayRef<typename Math::Number> values) {
  typename Math::Number total = kind == ReduceKind::Min ? math.greatest()
                                : kind == ReduceKind::Max
                                    ? math.least()
                                    : kind == ReduceKind::Prod;
  for (auto value : values)
    total = kind == ReduceKind::Min    ? math.min(total, value)
            : kind == ReduceKind::Max  ? math.max(total, value)
            : kind == ReduceKind::Prod ? math.mul(total, value)
                                       : math.add(total, value);
  return total;
}

/// The maximum or the sum along one axis.
template <typename Math, typename Number = Math::Number>
std::vector<Number> poolAxis(Math math, PoolKind kind,
                             const std::vector<Number> &input, AroundAxis from,
                             const Window &window, size_t axis, int64_t taps,
                             int64_t size) {
  std::vector<Number> result, under;
  result.reserve(from.outer * size * from.inner);
  for (int64_t outer = 0; outer < from.outer; ++outer)
    for (int64_t i = 0; i < size; ++i)
      for (int64_t inner = 0; inner < from.inner; ++inner) {
        under.clear();
        for (int64_t tap = 0; tap < taps; ++tap) {
          int64_t at = window.position(axis, i, tap);
          if (at >= 0 && at < from.extent)
            under.push_back(
                input[(outer * from.extent + at) * from.inner + inner]);
        }
        result.push_back(combineAll(
            math, kind == PoolKind::Max ? ReduceKind::Max : ReduceKind::Sum,
            under));
      }
  return result;
}

/// What a mean divides by at each position of the result. Dividing an axis at a
/// time would lose the NaN of an empty window where another axis is empty.
std::vector<double> countTaps(bool withPads, Ints from, Ints taps,
                              const Window &window, Ints shape) {
  std::vector<double> counts{1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t end = from[axis] + (withPads ? window.high[axis] : 0);
    std::vector<double> along(shape[axis]), products;
    for (int64_t i = 0; i < shape[axis]; ++i)
      for (int64_t tap = 0; tap < taps[axis]; ++tap) {
        int64_t at = window.position(axis, i, tap);
        along[i] += (withPads || at >= 0) && at < end;
      }
    for (double outer : counts)
      for (double count : along)
        products.push_back(outer * count);
    counts = std::move(products);
  }
  return counts;
}

} // namespace

HostTensor reduce(ReduceKind kind, const HostTensor &input, Ints axes,
                  Ints shape) {
  return withMath(input.dtype(), [&]<typename Math>(Math math) {
    Rows<typename Math::Number> rows(input, axes);
    std::vector<typename Math::Number> totals(rows.count);
    for (int64_t row = 0; row < rows.count; ++row) {
      totals[row] = combineAll(math, kind, rows[row]);
      if (kind == ReduceKind::Mean)
        totals[row] /= rows.length;
    }
    return storeAll(input.dtype(), shape, totals);
  });
}

HostTensor argReduce(ReduceKind kind, const HostTensor &input, int64_t axis,
                     bool last, Ints shape) {
  return withMath(input.dtype(), [&]<typename Math>(Math math) {
    auto beats = [&](auto a, auto b) {
      if (math.isNan(a) || math.isNan(b))
        return !math.isNan(b);
      return kind == ReduceKind::Min ? math.less(a, b) : math.less(b, a);
    };
    Rows<typename Math::Number> rows(input, axis);
    std::vector<int64_t> winners(rows.count);
    for (int64_t row = 0; row < rows.count; ++row)
      for (int64_t i = 1; i < rows.length; ++i) {
        auto next = rows[row][i], best = rows[row][winners[row]];
        if (last ? !beats(best, next) : beats(next, best))
          winners[row] = i;
      }
    return storeAll(DType::I64, shape, winners);
  });
}

HostTensor scan(ReduceKind kind, const HostTensor &input, Ints segments,
                int64_t axis) {
  AroundAxis around(input.shape(), axis);
  return withMath(input.dtype(), [&]<typename Math>(Math math) {
    auto values = loadAll<typename Math::Number>(input);
    for (int64_t row : llvm::seq(around.outer * around.inner))
      for (int64_t i = 1; i < around.extent; ++i) {
        int64_t here = around.offset(row, i), before = here - around.inner;
        if (segments.empty() || segments[before] == segments[here])
          values[here] = combineAll(math, kind, {values[before], values[here]});
      }
    return storeAll(input.dtype(), input.shape(), values);
  });
}

HostTensor scatter(ScatterKind kind, const HostTensor &input, Ints indices,
                   const HostTensor &updates, int64_t axis) {
  AroundAxis to(input.shape(), axis), from = to;
  from.extent = indices.size();
  std::optional<ReduceKind> reduction = reductionOf(kind);
  return withMath(input.dtype(), [&]<typename Math>(Math math) {
    auto values = loadAll<typename Math::Number>(input);
    auto news = loadAll<typename Math::Number>(updates);
    for (auto [i, index] : llvm::enumerate(indices)) {
      if (index < -to.extent || index >= to.extent)
        continue;
      for (int64_t row : llvm::seq(to.outer * to.inner)) {
        auto &value = values[to.offset(row, llvm::mod(index, to.extent))];
        auto update = news[from.offset(row, i)];
        value =
            reduction ? combineAll(math, *reduction, {value, update}) : update;
      }
    }
    return storeAll(input.dtype(), input.shape(), values);
  });
}

HostTensor pool(PoolKind kind, const HostTensor &input, Ints taps,
                const Window &window, Ints shape) {
  return withMath(input.dtype(), [&]<typename Math>(Math math) {
    auto values = loadAll<typename Math::Number>(input);
    Extents current(input.shape());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      values = poolAxis(math, kind, values, AroundAxis(current, axis), window,
                        axis, taps[axis], shape[axis]);
      current[axis] = shape[axis];
    }
    if (!values.empty() &&
        (kind == PoolKind::Mean || kind == PoolKind::MeanWithPads))
      for (auto [value, count] : llvm::zip_equal(
               values, countTaps(kind == PoolKind::MeanWithPads, input.shape(),
                                 taps, window, shape)))
        value /= count;
    return storeAll(input.dtype(), shape, values);
  });
}

HostTensor softmax(const HostTensor &input, Ints axes, bool log) {
  Rows<double> rows(input, axes);
  for (int64_t row = 0; row < rows.count; ++row) {
    double peak = combineAll(FloatMath(), ReduceKind::Max, rows[row]), sum = 0;
    for (double x : rows[row])
      sum += std::exp(x - peak);
    for (double &x : rows[row])
      x = log ? x - peak - std::log(sum) : std::exp(x - peak) / sum;
  }
  return rows.restore(input.dtype());
}

HostTensor normalize(const HostTensor &input, Ints axes, double epsilon,
                     bool rms) {
  Rows<double> rows(input, axes);
  for (int64_t row = 0; row < rows.count; ++row) {
    double sum = combineAll(FloatMath(), ReduceKind::Sum, rows[row]);
    double mean = rms ? 0 : sum / rows.length, variance = 0;
    for (double x : rows[row])
      variance += (x - mean) * (x - mean) / rows.length;
    for (double &x : rows[row])
      x = (x - mean) / std::sqrt(variance + epsilon);
  }
  return rows.restore(input.dtype());
}

} // namespace graphc::reference

// Turns a transposed convolution into a plain one and a depth-to-space.
//
// Along an axis with stride s and m * s taps, write an output position before
// trimming as q * s + r. Only the taps j * s + r reach it, from input q - j:
//
//   y[q * s + r] = sum over j < m of x[q - j] * w[j * s + r]
//
// For each phase r that is a convolution of stride 1 with m reversed taps and
// m - 1 of padding. The phases become output channels of one convolution, which
// multiplies no zeros and runs on the matrix units. Where the phases have
// unequal numbers of taps, each is a convolution of its own.
#include "dialects/graph/Convolutions.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// One spatial axis of the plain convolution.
struct Axis {
  int64_t stride, taps, low, high;
  /// Where the result starts among the interleaved phases.
  int64_t start;
};

std::optional<SmallVector<Axis>> planAxes(ConvTransposeOp op) {
  auto low = toConstants(op.getLow()), high = toConstants(op.getHigh());
  Dims filter = shapeOf(op.getFilter());
  if (!op.getChannelsLast() || op.getGroups() != 1 || !low || !high ||
      product(shapeOf(op.getType())) == 0)
    return std::nullopt;
  SmallVector<Axis> axes;
  for (auto [i, stride] : llvm::enumerate(op.getStrides())) {
    int64_t allTaps = filter[i + 1].value(), taps = allTaps / stride;
    if (op.getDilations()[i] != 1 || allTaps % stride != 0)
      return std::nullopt;
    // Whole strides that would be trimmed are not computed, and a negative
    // trim is more padding.
    auto skipped = [&](int64_t trim) {
      return std::min(llvm::divideFloorSigned(trim, stride), taps - 1);
    };
    int64_t before = skipped((*low)[i]), after = skipped((*high)[i]);
    axes.push_back({stride, taps, taps - 1 - before, taps - 1 - after,
                    (*low)[i] - before * stride});
  }
  return axes;
}

/// [O, m1 * s1, m2 * s2, C] -> [s1 * s2 * O, m1, m2, C], with the m reversed.
Value stackPhases(GraphBuilder &builder, Value filter, ArrayRef<Axis> axes) {
  Dims from = shapeOf(filter), split{from.front()}, stacked{from.front()};
  Permutation phases, rest{0};
  for (const Axis &axis : axes) {
    rest.push_back(split.size());
    phases.push_back(split.size() + 1);
    split.append({axis.taps, axis.stride});
    stacked[0] = stacked[0] * axis.stride;
    stacked.push_back(axis.taps);
  }
  rest.push_back(split.size());
  split.push_back(from.back());
  stacked.push_back(from.back());

  filter = builder.reshape(filter, split);
  for (auto [i, axis] : llvm::enumerate(axes))
    if (axis.taps > 1)
      filter = builder.slice(filter, rest[i + 1], axis.taps - 1, axis.taps, -1);
  phases.append(rest);
  return builder.reshape(builder.transpose(filter, phases), stacked);
}

/// [N, q1, q2, s1 * s2 * O] -> [N, q1 * s1, q2 * s2, O]
Value interleavePhases(GraphBuilder &builder, Value stacked,
                       ArrayRef<Axis> axes, const Dim &channels) {
  Dims split = shapeOf(stacked), joined{split.front()};
  split.pop_back();
  Permutation order{0};
  for (auto [i, axis] : llvm::enumerate(axes)) {
    order.append({int64_t(i + 1), int64_t(split.size())});
    split.push_back(axis.stride);
    joined.push_back(split[i + 1] * axis.stride);
  }
  order.push_back(split.size());
  split.push_back(channels);
  joined.push_back(channels);
  return builder.reshape(
      builder.transpose(builder.reshape(stacked, split), order), joined);
}

/// `sizes` windows of stride 1, of which the first starts at `-low`.
Value convolvePlaced(GraphBuilder &builder, ConvTransposeOp op, Value filter,
                     ArrayRef<Dim> low, ArrayRef<Dim> sizes) {
  Dims before, after, from = shapeOf(op.getInput()), taps = shapeOf(filter);
  for (size_t i : llvm::seq(low.size())) {
    before.push_back(max(low[i], 0));
    after.push_back(max(sizes[i] + taps[i + 1] - 1 - low[i] - from[i + 1], 0));
  }
  SmallVector<int64_t> ones(low.size(), 1);
  Value result =
      builder.create<ConvOp>(op.getInput(), filter, ones, ones, before, after,
                             op.getGroups(), /*channels_last=*/true);
  for (size_t i : llvm::seq(low.size()))
    result =
        builder.slice(result, int64_t(i) + 1, before[i] - low[i], sizes[i]);
  return result;
}

/// The phases along the remaining axes, interleaved. `filter` has the
/// taps of one phase along each earlier axis, which `low` and `sizes` place.
Value computePhases(GraphBuilder &builder, ConvTransposeOp op, Value filter,
                    Dims low, Dims sizes) {
  size_t i = low.size();
  int64_t axis = int64_t(i) + 1;
  Dims shape = shapeOf(op.getType());
  if (i == op.getStrides().size())
    return convolvePlaced(builder, op, filter, low, sizes);

  int64_t stride = op.getStrides()[i], allTaps = shapeOf(filter)[axis].value();
  sizes.push_back(ceilDiv(shape[axis], stride));
  low.emplace_back();
  Dims part = shape;
  llvm::copy(sizes, part.begin() + 1);
  Dims spread = part;
  spread.insert(spread.begin() + axis + 1, 1);
  SmallVector<Value> phases;
  for (int64_t phase : llvm::seq(stride)) {
    Dim position = op.getLow()[i] + phase;
    int64_t first = mod(position, stride).value();
    int64_t taps = ceilDiv(allTaps - first, stride).value();
    low.back() = taps - 1 - floorDiv(position, stride);
    Value result =
        taps == 0 ? builder.broadcast(builder.scalar(0, dtypeOf(op)), part)
                  : computePhases(builder, op,
                                  builder.slice(filter, axis,
                                                first + (taps - 1) * stride,
                                                taps, -stride),
                                  low, sizes);
    phases.push_back(builder.reshape(result, spread));
  }
  part[axis] = part[axis] * stride;
  Value joined =
      builder.reshape(builder.create<ConcatOp>(phases, axis + 1), part);
  return builder.slice(joined, axis, 0, shape[axis]);
}

bool canSeparatePhases(ConvTransposeOp op) {
  constexpr int64_t kMostPhases = 8;
  return op.getChannelsLast() && !hasThinGroups(op) &&
         toConstants(op.getLow()) && product(shapeOf(op.getType())) != 0 &&
         product(shapeOf(op.getInput())) != 0 &&
         product(toDims(op.getStrides())).value() <= kMostPhases &&
         llvm::all_of(op.getDilations(), [](int64_t gap) { return gap == 1; });
}

} // namespace

bool canSplitPhases(ConvTransposeOp op) {
  return planAxes(op).has_value() || canSeparatePhases(op);
}

Value splitPhases(ConvTransposeOp op, GraphBuilder &builder) {
  std::optional<SmallVector<Axis>> axes = planAxes(op);
  if (!axes)
    return computePhases(builder, op, op.getFilter(), {}, {});
  Dims low, high, shape = shapeOf(op.getType());
  for (const Axis &axis : *axes) {
    low.push_back(axis.low);
    high.push_back(axis.high);
  }
  SmallVector<int64_t> ones(axes->size(), 1);
  Value result = builder.create<ConvOp>(
      op.getInput(), stackPhases(builder, op.getFilter(), *axes), ones, ones,
      low, high, /*groups=*/1, /*channels_last=*/true);
  result = interleavePhases(builder, result, *axes, shape.back());
  for (auto [i, axis] : llvm::enumerate(*axes))
    result = builder.slice(result, i + 1, axis.start, shape[i + 1]);
  return result;
}

} // namespace graphc::graph

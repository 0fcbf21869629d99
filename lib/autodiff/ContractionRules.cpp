// The gradients of matrix products and convolutions, which are contractions
// again. Their operands are views that the kernels read in place.
#include "dialects/graph/StorageCast.h"
#include "lib/autodiff/Axes.h"
#include "lib/autodiff/Backward.h"
#include "passes/graph/Algorithms.h"
#include "passes/graph/Matching.h"
#include "passes/graph/Permutation.h"

using namespace mlir;

namespace graphc::graph {
namespace {

/// Groups with fewer result channels are not worth a matrix product each.
constexpr int64_t kThinGroup = 8;

Value transposed(GraphBuilder &g, Value matrices) {
  return g.transpose(matrices, swapLastTwo(rankOf(matrices)));
}

/// transpose(lhs) * rhs for [B..., K, M] and [B..., K, N], summed over the
/// batch axes that have extent 1 in `shape`, which join K.
Value contractRows(GraphBuilder &g, Value lhs, Value rhs, ArrayRef<Dim> shape) {
  Dims from = shapeOf(lhs), flat;
  int64_t rank = std::ssize(from);
  Permutation order, summed;
  for (int64_t axis : llvm::seq(rank - 2))
    (shape[axis] == 1 ? summed : order).push_back(axis);
  summed.push_back(rank - 2);
  llvm::append_range(flat, permute(from, order));
  flat.append({product(permute(from, summed)), 0});
  order.append(summed);
  order.push_back(rank - 1);
  auto rows = [&](Value x) {
    flat.back() = shapeOf(x).back();
    return g.reshape(g.transpose(x, order), flat);
  };
  Value left = transposed(g, rows(lhs));
  return g.reshape(g.create<MatmulOp>(left, rows(rhs)), shape);
}

/// transpose(lhs) * rhs for [B, K, M] and [B, K, N]. A filter has too few tiles
/// to fill a device, so K is cut into parts whose products are added up.
Value contractInParts(GraphBuilder &g, Value lhs, Value rhs) {
  // Two workgroups for each of an H100's multiprocessors, with enough steps to
  // outweigh their start.
  constexpr int64_t kTile = 128, kWorkgroups = 264, kShortestPart = 512;
  Dims left = shapeOf(lhs), right = shapeOf(rhs);
  Dim depth = left[1],
      tiles = left[0] * ceilDiv(left[2], kTile) * ceilDiv(right[2], kTile);
  int64_t longest = std::min<int64_t>(depth.range().hi, INT32_MAX);
  int64_t parts = std::min(kWorkgroups / std::max<int64_t>(tiles.value(), 1),
                           longest / kShortestPart);
  if (parts <= 1)
    return g.create<MatmulOp>(transposed(g, lhs), rhs);
  auto length = int64_t(llvm::alignTo(llvm::divideCeil(longest, parts), 64));
  Dim count = ceilDiv(depth, length);
  auto cut = [&](Value x) {
    return reshapeAxes(g, place(g, x, 1, 0, count * length), 1, 1,
                       {count, length});
  };
  Value rows = transposed(g, cut(lhs));
  Value sums = widenPartialSums(g, g.create<MatmulOp>(rows, cut(rhs)));
  return castForStorage(g, g.reduce(ReduceKind::Sum, sums, 1), dtypeOf(rhs));
}

/// The matrices of which `operand` repeats whole copies.
Value sharedMatrices(Value operand) {
  Value source = beforeBroadcast(operand);
  return ArrayRef<Dim>(shapeOf(source)).take_back(2) ==
                 ArrayRef<Dim>(shapeOf(operand)).take_back(2)
             ? source
             : operand;
}

/// The matrix, and whether `operand` is its transpose, perhaps repeated. A
/// linear layer's gradient is then computed in the order of its weights.
std::pair<Value, bool> untransposed(Value operand) {
  Value source = operand;
  if (auto reshape = source.getDefiningOp<ReshapeOp>())
    source = reshape.getInput();
  auto transpose = source.getDefiningOp<TransposeOp>();
  if (transpose && rankOf(source) == 2 &&
      ArrayRef<Dim>(shapeOf(source)) ==
          ArrayRef<Dim>(shapeOf(operand)).take_back(2) &&
      transpose.getOrder()[0] == 1)
    return {transpose.getInput(), true};
  return {operand, false};
}

void matmul(MatmulOp op, Formula dy, Backward &b) {
  GraphBuilder &g = b.g;
  Value lhs = sharedMatrices(op.getLhs()), rhs = sharedMatrices(op.getRhs());
  b.add(lhs, [&] {
    if (lhs == op.getLhs())
      return g.create<MatmulOp>(dy, transposed(g, op.getRhs()));
    Value left = transposed(g, dy);
    return contractRows(g, left, transposed(g, op.getRhs()), shapeOf(lhs));
  });
  auto [weights, isTransposed] = untransposed(rhs);
  b.add(weights, [&, flips = isTransposed, own = shapeOf(weights)] {
    Dims shape = shapeOf(rhs);
    if (!flips)
      return contractRows(g, op.getLhs(), dy, shape);
    std::swap(shape.end()[-2], shape.back());
    return g.reshape(contractRows(g, dy, op.getLhs(), shape), own);
  });
}

Permutation channelsLast(int64_t rank) {
  Permutation order = identityOrder(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

/// Either kind of convolution, with its channels first. The *wide* side is the
/// one that the windows slide over, and the *narrow* one has a position for
/// each window.
template <typename Op>
class ConvolutionRule {
  static constexpr bool kIsTransposed = std::is_same_v<Op, ConvTransposeOp>;

public:
  ConvolutionRule(Op op, Formula cotangent, Backward &b)
      : op(op), b(b), g(b.g), groups(op.getGroups()), rank(rankOf(op)),
        layout(op.getChannelsLast() ? channelsLast(rank) : identityOrder(rank)),
        x(g.transpose(op.getInput(), invert(layout))),
        filter(g.transpose(op.getFilter(), invert(layout))),
        dy(g.transpose(cotangent, invert(layout))) {
    Dims narrow = shapeOf(kIsTransposed ? x : dy), taps = shapeOf(filter);
    for (int64_t i : llvm::seq(rank - 2))
      windows.push_back({narrow[i + 2], taps[i + 2].value(), op.getStrides()[i],
                         op.getDilations()[i], op.getLow()[i]});
  }

  void apply() {
    if (llvm::is_contained(shapeOf(x), 0) || llvm::is_contained(shapeOf(dy), 0))
      return;
    b.add(op.getInput(), [&] {
      return g.transpose(kIsTransposed ? convolveBack() : spreadBack(), layout);
    });
    b.add(op.getFilter(), [&] {
      return g.transpose(kIsTransposed ? swapChannels(correlate(dy, x))
                                       : correlate(x, dy),
                         layout);
    });
  }

private:
  /// [O, C / groups, taps...] -> [C, O / groups, taps...]
  Value swapChannels(Value weights) {
    Dims shape = shapeOf(weights);
    Dim own = floorDiv(shape[0], groups);
    if (groups > 1)
      weights = reshapeAxes(g, weights, 0, 1, {groups, own});
    Permutation order = identityOrder(rankOf(weights));
    std::swap(order[groups > 1], order[1 + (groups > 1)]);
    shape[0] = shape[1] * groups;
    shape[1] = own;
    return g.reshape(g.transpose(weights, order), shape);
  }

  /// The gradient of a convolution's input.
  Value spreadBack() {
    Dims shape = shapeOf(x), high;
    for (auto [i, own] : llvm::enumerate(windows)) {
      // A constant that is enough for any extent lets it run as a convolution.
      Dim exact = own.reach() - own.low - shape[i + 2];
      high.push_back(exact.isConstant() ? exact
                                        : op.getHigh()[i] - (own.stride - 1));
    }
    Value dx = g.create<ConvTransposeOp>(dy, swapChannels(filter),
                                         op.getStrides(), op.getDilations(),
                                         op.getLow(), high, groups, false);
    for (int64_t axis : llvm::seq<int64_t>(2, rank))
      dx = g.slice(dx, axis, 0, shape[axis]);
    return dx;
  }

  /// The gradient of a transposed convolution's input.
  Value convolveBack() {
    Value wide = dy;
    for (auto [i, own] : llvm::enumerate(windows))
      wide = place(g, wide, int64_t(i) + 2, own.low, own.reach());
    Dims none(windows.size());
    return g.create<ConvOp>(wide, swapChannels(filter), op.getStrides(),
                            op.getDilations(), none, none, groups, false);
  }

  /// The filter that takes `wide` to `narrow`: [O, K] times [K, taps * C] for
  /// each group, where K runs over the batch and the windows.
  Value correlate(Value wide, Value narrow) {
    int64_t space = rank - 2;
    Dim channels = floorDiv(shapeOf(wide)[1], groups), padded = channels;
    Dim results = floorDiv(shapeOf(narrow)[1], groups);
    wide = g.transpose(wide, channelsLast(rank));
    // As in the forward kernel, a tap is read as whole vectors.
    if (groups == 1) {
      padded = channels + mod(-channels, 4);
      wide = place(g, wide, rank - 1, 0, padded);
    }
    for (int64_t i : llvm::reverse(llvm::seq(space)))
      wide = unfold(g, wide, i + 1, windows[i]);
    // [N, windows..., taps..., C]
    Permutation order{0};
    for (int64_t first : {1, 2})
      for (int64_t i : llvm::seq(space))
        order.push_back(first + 2 * i);
    order.push_back(2 * space + 1);
    wide = g.transpose(wide, order);

    Dims shape = shapeOf(wide);
    Dim depth = product(ArrayRef(shape).take_front(space + 1));
    Dims taps(ArrayRef(shape).slice(space + 1, space));
    wide = g.reshape(wide, {depth, product(taps), groups, padded});
    narrow = g.reshape(g.transpose(narrow, channelsLast(rank)),
                       {depth, groups, results});
    Value sums = reshapeAxes(g, contractGroups(wide, narrow), 1, 1, taps);
    return g.transpose(g.slice(sums, rank - 1, 0, channels),
                       invert(channelsLast(rank)));
  }

  /// [K, taps, groups, C] and [K, groups, O] -> [groups * O, taps, C]
  Value contractGroups(Value wide, Value narrow) {
    Dims shape = shapeOf(wide);
    Dim depth = shape[0], taps = shape[1], channels = shape[3];
    Dim results = shapeOf(narrow)[2];
    Value sums;
    if (groups == 1 || results.value() >= kThinGroup) {
      wide = g.reshape(g.transpose(wide, {2, 0, 1, 3}),
                       {groups, depth, taps * channels});
      sums = contractInParts(g, g.transpose(narrow, {1, 0, 2}), wide);
    } else {
      Formula left =
          widened(b(wide)).reshape({depth, taps, groups, 1, channels});
      Formula right =
          widened(b(narrow)).reshape({depth, 1, groups, results, 1});
      sums = (left * right).reduce(ReduceKind::Sum, 0).storedAs(dtypeOf(op));
      sums = g.transpose(sums, {0, 2, 3, 1, 4});
    }
    return g.reshape(sums, {results * groups, taps, channels});
  }

  Op op;
  Backward &b;
  GraphBuilder &g;
  int64_t groups, rank;
  /// From channels first to the op's own order.
  Permutation layout;
  Value x, filter, dy;
  SmallVector<Windows, 2> windows;
};

template <typename Op>
void convolution(Op op, Formula dy, Backward &b) {
  ConvolutionRule<Op>(op, dy, b).apply();
}

} // namespace

void addContractionRules(RuleTable &table) {
  table.add(matmul);
  table.add(convolution<ConvOp>);
  table.add(convolution<ConvTransposeOp>);
}

} // namespace graphc::graph

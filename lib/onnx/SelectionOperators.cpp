// Operators that keep as many elements as the data says.
#include "dialects/graph/Indexing.h"
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/ControlFlow.h"
#include "lib/onnx/Operators.h"

namespace graphc::onnx {
namespace {

Tensor flatten(const Tensor &x) { return reshape(x, {product(x.shape())}); }

Tensor runningTotal(const Tensor &flags) {
  return createOfKind<graph::ScanOp>(ReduceKind::Sum, cast(flags, DType::I32),
                                     mlir::Value(), uint64_t(0));
}

/// The i32 positions at which a vector of bools holds, of which there are at
/// most `most`. The `j`th follows all whose running total is at most `j`.
Tensor positionsOf(const Node &node, const Tensor &flags, const Dim &most) {
  Dim count = computedCount(
      node, reduce(ReduceKind::Sum, cast(flags, DType::I32), {0}), most);
  if (count == Dim(0))
    return iota(node.builder, 0);
  return create<graph::SearchOp>(runningTotal(flags),
                                 iota(node.builder, count).value());
}

Tensor positionsOf(const Node &node, const Tensor &flags) {
  return positionsOf(node, flags, flags.dim(0));
}

/// The index along each axis of `shape`, for row-major `offsets`.
Tensors unravel(Tensor offsets, ArrayRef<Dim> shape) {
  Tensors indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    Tensor extent = numberLike(offsets, shape[axis]);
    indices[axis] = binary(BinaryKind::Rem, offsets, extent);
    offsets = offsets / extent;
  }
  indices[0] = offsets;
  return indices;
}

Tensor nonZero(Node &node) {
  Tensor x = node.input(0);
  Tensor offsets = positionsOf(node, flatten(cast(x, DType::Bool)));
  // A scalar counts as a vector, as in onnxruntime.
  return cast(stack(unravel(offsets, x.rank() ? x.shape() : Dims{1}), 0),
              DType::I64);
}

Tensor compress(Node &node) {
  Tensor x = node.hasAttr("axis") ? node.input(0) : flatten(node.input(0));
  int64_t axis = x.axis(node.intAttr("axis", 0));
  Tensor flags = cast(node.inputOfRank(1, 1), DType::Bool);
  flags = slice(flags, 0, 0, min(flags.dim(0), x.dim(axis)));
  return gather(x, positionsOf(node, flags), axis);
}

Tensor sortOrder(const Tensor &x, int64_t axis, bool descending = false) {
  return create<graph::SortOp>(x, uint64_t(axis), descending);
}

/// The stable order of the rows of a matrix, sorted from the last column on.
Tensor rowOrder(const Node &node, const Tensor &rows) {
  if (rows.dim(1) == Dim(1))
    return sortOrder(flatten(rows), 0);
  auto body = [&](const Dim &step, ArrayRef<Tensor> order) {
    Tensor keys =
        gather(pickStep(rows, 1, step, /*backwards=*/true), order[0], 0);
    return StepResult{{gather(order[0], sortOrder(keys, 0), 0)}};
  };
  return repeat(node, rows.dim(1), iota(node.builder, rows.dim(0)), body)[0];
}

Tensor unique(Node &node) {
  Tensor x = node.hasAttr("axis") ? node.input(0) : flatten(node.input(0));
  int64_t axis = x.axis(node.intAttr("axis", 0));
  Dim length = x.dim(axis);
  Tensor positions = iota(node.builder, length);
  if (length == Dim(0)) {
    Tensor none = cast(positions, DType::I64);
    return node.setOutputs({x, none, none, none});
  }
  Tensor rows = mergeAxes(moveAxis(x, axis, 0), 1, x.rank());
  Tensor order = rowOrder(node, rows), sorted = gather(rows, order, 0);
  Tensor differs = compare(CompareKind::Ne, sorted,
                           gather(sorted, maximum(positions - 1, 0), 0));
  Tensor begins =
      flatten(reduce(ReduceKind::Max, differs, {1})) | equal(positions, 0);

  // Equal rows form a group, and the stable sort put the earliest first.
  Tensor starts = positionsOf(node, begins);
  Dim groups = starts.dim(0);
  Tensor ends =
      slice(concat({starts, vectorOf(node.builder, length, DType::I32)}, 0), 0,
            1, groups);
  Tensor firsts = gather(order, starts, 0), counts = ends - starts;
  Tensor groupOf = gather(runningTotal(begins) - 1, sortOrder(order, 0), 0);
  if (!node.intAttr("sorted", 1)) {
    Tensor byFirst = sortOrder(firsts, 0);
    firsts = gather(firsts, byFirst, 0);
    counts = gather(counts, byFirst, 0);
    groupOf = gather(sortOrder(byFirst, 0), groupOf, 0);
  }
  return node.setOutputs({gather(x, firsts, axis), cast(firsts, DType::I64),
                          cast(groupOf, DType::I64), cast(counts, DType::I64)});
}

//===- Non-maximum suppression --------------------------------------------===//

/// The host asks after this many picks whether any candidate is left.
constexpr int64_t kPicksPerWait = 32;

/// What has become of a box. Candidates compare greatest.
constexpr int kDropped = 0, kKept = 1, kCandidate = 2;

/// [batch, class, box], along the last axis.
Tensor take(const Tensor &x, const Tensor &indices) {
  return {x.builder(),
          graph::takeAlongAxis(x.builder(), x.value(), indices.value(), 2)};
}

/// The lower and upper edges along two axes, each [batch, class, box] in
/// `order`.
Tensors edgesOf(Node &node, const Tensor &boxes, const Tensor &order) {
  auto column = [&](int64_t index) {
    return take(
        broadcastTo(unsqueeze(pick(boxes, 2, index), {1}), order.shape()),
        order);
  };
  bool centred = node.intAttr("center_point_box", 0);
  Tensors edges;
  for (int64_t axis : {0, 1}) {
    Tensor a = column(axis), b = column(axis + 2);
    edges.push_back(centred ? a - b * 0.5 : minimum(a, b));
    edges.push_back(centred ? a + b * 0.5 : maximum(a, b));
  }
  return edges;
}

/// Keeps the first candidate of each class, and drops those that overlap it.
Tensor keepBest(const Tensor &state, ArrayRef<Tensor> edges,
                const Tensor &threshold) {
  Tensor best = cast(
      createOfKind<graph::ArgReduceOp>(ReduceKind::Max, state, uint64_t(2)),
      DType::I32);
  Tensors own;
  for (const Tensor &edge : edges)
    own.push_back(take(edge, best));
  auto areaOf = [](ArrayRef<Tensor> e) {
    return (e[1] - e[0]) * (e[3] - e[2]);
  };
  auto shared = [&](size_t at) {
    return maximum(
        minimum(edges[at + 1], own[at + 1]) - maximum(edges[at], own[at]), 0);
  };
  Tensor common = shared(0) * shared(2);
  Tensor either = areaOf(edges) + areaOf(own) - common;
  Tensor overlaps = (common > 0) & (common / either > threshold);
  Tensor decided = where(equal(iota(state.builder(), state.dim(2)), best),
                         kKept, where(overlaps, kDropped, state));
  return where(equal(state, kCandidate), decided, state);
}

Tensor nonMaxSuppression(Node &node) {
  Tensor scores = node.inputOfRank(1, 3);
  Dims shape = scores.shape();
  Tensor boxes =
      widen(withShape(node.input(0), {shape[0], shape[2], 4}, "boxes"));
  Dim picks = 0;
  if (node.hasInput(2)) {
    asScalar(node.input(2));
    Dim most = sizesInput(node, 2, {{0, shape[2].range().hi}, /*clamps=*/true})
                   .front();
    picks = max(min(most, shape[2]), 0);
  }
  Dim capacity = shape[0] * shape[1] * picks;
  if (capacity == Dim(0))
    return broadcastTo(scalar(node.builder, 0, DType::I64), {0, 3});

  Tensor order = sortOrder(scores, 2, /*descending=*/true);
  Tensors edges = edgesOf(node, boxes, order);
  Tensor threshold = node.hasInput(3) ? widen(asScalar(node.input(3)))
                                      : scalar(node.builder, 0, boxes.dtype());
  Tensor state =
      broadcastTo(scalar(node.builder, kCandidate, DType::I32), shape);
  if (node.hasInput(4))
    state =
        where(take(scores, order) > asScalar(node.input(4)), state, kDropped);

  auto pickOne = [&](const Dim &, ArrayRef<Tensor> carried) {
    return StepResult{{keepBest(carried[0], edges, threshold)}};
  };
  auto pickSome = [&](const Dim &round, ArrayRef<Tensor> carried) {
    Dim count = min(picks - round * kPicksPerWait, kPicksPerWait);
    Tensor next = buildLoop(node, count, 1, carried, pickOne)[0];
    Tensor left = reduce(ReduceKind::Max, equal(next, kCandidate), {0, 1, 2});
    return StepResult{{next}, computedCondition(node, left)};
  };
  state = provablyLessEqual(picks, kPicksPerWait)
              ? buildLoop(node, picks, 1, state, pickOne)[0]
              : buildLoop(node, ceilDiv(picks, kPicksPerWait), 1, state,
                          pickSome)[0];

  Tensor kept = positionsOf(node, flatten(equal(state, kKept)), capacity);
  Tensors columns = unravel(kept, shape);
  columns[2] = gather(flatten(order), kept, 0);
  return cast(stack(columns, 1), DType::I64);
}

} // namespace

Operators selectionOperators() {
  const char *note = "[Waits](control-flow.md) for the size of the result";
  return {
      {"Compress", compress, note},
      {"NonMaxSuppression", nonMaxSuppression, note},
      {"NonZero", nonZero, note},
      {"Unique", unique, note},
  };
}

} // namespace graphc::onnx

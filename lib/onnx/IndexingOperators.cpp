// Gathers and scatters with computed positions, and selection by rank.
//
// All are written with gathers: an element of the result looks for its source.
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

/// A scatter compares every position with every update.
constexpr int64_t kMaxScatterPairs = 1 << 26;
/// TopK compares every pair of elements along its axis.
constexpr int64_t kMaxRankedExtent = 1 << 14;

/// `index` as an i32 position in 0 .. extent - 1, counted from the end if
/// negative.
Tensor toPosition(const Tensor &index, const Dim &extent) {
  if (!isSignedInteger(index.dtype()))
    refuse("indices must be signed integers, but are {}",
           toString(index.dtype()));
  Tensor wrapped = where(index < 0, index + numberLike(index, extent), index);
  return cast(clamp(wrapped, 0, numberLike(index, extent - 1)), DType::I32);
}

/// Row-major offsets into `shape`, from a position along each of its axes.
Tensor flatOffsets(GraphBuilder &builder, ArrayRef<Dim> shape,
                   llvm::function_ref<Tensor(int64_t)> position) {
  requireLessEqual(builder, product(shape), INT32_MAX,
                   text("{} has too many elements to index", pretty(shape)));
  Tensor offsets = scalar(builder, 0, DType::I32);
  for (auto [axis, extent] : llvm::enumerate(shape))
    offsets = axis ? offsets * numberLike(offsets, extent) + position(axis)
                   : position(0);
  return offsets;
}

Tensor flattened(const Tensor &x) { return mergeAxes(x, 0, x.rank()); }

/// The offsets that `indices` name along `axis`, each keeping its other
/// positions.
Tensor elementOffsets(const Tensor &x, const Tensor &indices, int64_t axis) {
  if (indices.rank() != x.rank())
    refuse("the data {} and the indices {} must have the same number of axes",
           pretty(x.shape()), pretty(indices.shape()));
  return flatOffsets(x.builder(), x.shape(), [&](int64_t at) {
    if (at == x.axis(axis))
      return toPosition(indices, x.dim(at));
    requireLessEqual(
        x.builder(), indices.dim(at), x.dim(at),
        text("the indices {} are larger than the data {} along axis {}",
             pretty(indices.shape()), pretty(x.shape()), at));
    return iota(x.builder(), indices.dim(at), x.rank() - 1 - at);
  });
}

Tensor gatherElements(const Tensor &x, const Tensor &indices, int64_t axis) {
  return gather(flattened(x), elementOffsets(x, indices, axis), 0);
}

/// The data with its indexed axes merged, and the rows of it that are named.
struct Rows {
  Rows(const Tensor &x, const Tensor &indices, int64_t batchAxes) {
    int64_t depth =
        fixedExtent(indices.dim(-1), "the last extent of the indices");
    if (batchAxes < 0 || batchAxes >= indices.rank() ||
        batchAxes + depth > x.rank())
      refuse("the indices {} with {} batch axes do not fit the data {}",
             pretty(indices.shape()), batchAxes, pretty(x.shape()));
    Dims shape = x.shape(), outer = indices.shape();
    outer.pop_back();
    table = mergeAxes(x, 0, batchAxes + depth);
    shape.truncate(batchAxes + depth);
    offsets = broadcastTo(
        flatOffsets(x.builder(), shape,
                    [&](int64_t axis) {
                      return axis < batchAxes
                                 ? iota(x.builder(), shape[axis],
                                        outer.size() - 1 - axis)
                                 : toPosition(
                                       pick(indices, -1, axis - batchAxes),
                                       shape[axis]);
                    }),
        outer);
  }
  Tensor table, offsets;
};

Tensor gatherND(Node &node) {
  Rows rows(node.input(0), node.input(1), node.intAttr("batch_dims", 0));
  return gather(rows.table, rows.offsets, 0);
}

/// Combines `updates`, [offsets' axes..., a row's axes...], into rows of
/// `table`.
Tensor scatterRows(Node &node, const Tensor &table, const Tensor &offsets,
                   const Tensor &updates) {
  Dims row = table.shape();
  row.erase(row.begin());
  Tensor values =
      mergeAxes(withShape(updates, join(offsets.shape(), row), "updates"), 0,
                offsets.rank());
  Dim count = values.dim(0);
  if (count == Dim(0))
    return table;
  requireLessEqual(
      node.builder, table.dim(0) * count, kMaxScatterPairs,
      text("scattering {} updates over {} positions is not supported: "
           "their product may be at most {}",
           count.pretty(), table.dim(0).pretty(), kMaxScatterPairs));
  Tensor hits = equal(flattened(offsets), iota(node.builder, table.dim(0), 1));
  auto combined = [&](ReduceKind kind, const Operand &neutral) {
    return squeeze(
        reduce(kind, where(withTrailingAxes(hits, row.size()), values, neutral),
               {1}),
        {1});
  };
  switch (node.choiceAttr("reduction", {"none", "add", "mul", "min", "max"})) {
  case 1:
    return table + combined(ReduceKind::Sum, 0);
  case 2:
    return table * combined(ReduceKind::Prod, 1);
  case 3:
    return minimum(table, combined(ReduceKind::Min, unsqueeze(table, {1})));
  case 4:
    return maximum(table, combined(ReduceKind::Max, unsqueeze(table, {1})));
  }
  Tensor last = flattened(
      reduce(ReduceKind::Max, where(hits, iota(node.builder, count), -1), {1}));
  return where(withTrailingAxes(last >= 0, row.size()), gather(values, last, 0),
               table);
}

Tensor scatterElements(Node &node) {
  Tensor x = node.input(0);
  Tensor offsets = elementOffsets(x, node.input(1), node.intAttr("axis", 0));
  return reshape(scatterRows(node, flattened(x), offsets, node.input(2)),
                 x.shape());
}

Tensor scatterND(Node &node) {
  Tensor x = node.input(0);
  Rows rows(x, node.input(1), 0);
  return reshape(scatterRows(node, rows.table, rows.offsets, node.input(2)),
                 x.shape());
}

Tensor tensorScatter(Node &node) {
  Tensor cache = node.inputOfRank(0, 2, INT64_MAX),
         update = node.inputOfRank(1, cache.rank());
  int64_t axis = cache.axis(node.intAttr("axis", -2));
  if (axis == 0)
    refuse("axis must not be the batch axis");
  Dims shape = cache.shape();
  shape[axis] = update.dim(axis);
  update = withShape(update, shape, "update");
  Tensor source = iota(node.builder, cache.dim(axis), cache.rank() - 1 - axis);
  if (node.hasInput(2)) {
    Tensor starts = withShape(node.input(2), {cache.dim(0)}, "write_indices");
    source =
        source - withTrailingAxes(cast(starts, DType::I32), cache.rank() - 1);
  }
  if (node.choiceAttr("mode", {"linear", "circular"}))
    source =
        binary(BinaryKind::Mod, source, numberLike(source, cache.dim(axis)));
  Tensor written = (source >= 0) & (source < numberLike(source, shape[axis]));
  return where(written,
               gatherElements(update, broadcastTo(source, cache.shape()), axis),
               cache);
}

Tensor reverseSequence(Node &node) {
  Tensor x = node.inputOfRank(0, 2, INT64_MAX);
  int64_t batch = node.intAttr("batch_axis", 1),
          time = node.intAttr("time_axis", 0);
  if (std::min(batch, time) != 0 || std::max(batch, time) != 1)
    refuse("of batch_axis and time_axis, one must be 0 and the other 1");
  Tensor lengths = withShape(node.input(1), {x.dim(batch)}, "sequence_lens");
  lengths = withTrailingAxes(cast(lengths, DType::I32), x.rank() - 1 - batch);
  Tensor step = iota(node.builder, x.dim(time), x.rank() - 1 - time);
  Tensor source = where(step < lengths, lengths - 1 - step, step);
  return gatherElements(x, broadcastTo(source, x.shape()), time);
}

Tensor maxUnpool(Node &node) {
  Tensor x = node.imageInput(0);
  Window window(node, node.intsAttr("kernel_shape", x.rank() - 2, 0, 1));
  Dims shape = x.shape();
  for (int64_t axis = 0; axis < window.rank(); ++axis)
    shape[axis + 2] = (shape[axis + 2] - 1) * window.strides[axis] +
                      window.span(axis) - window.low[axis] - window.high[axis];
  // The specification's example and onnxruntime read the indices differently
  // when the two shapes differ.
  if (node.hasInput(2) && node.dimsInput(2) != shape)
    refuse("an output_shape other than {} is not supported", pretty(shape));
  Tensor zeros =
      broadcastTo(scalar(node.builder, 0, x.dtype()), {product(shape)});
  return reshape(
      scatterRows(node, zeros, toPosition(node.input(1), product(shape)), x),
      shape);
}

/// An element's place in the order is the number of those that come before it.
Tensor topK(Node &node) {
  int64_t axis = node.intAttr("axis", -1);
  Tensor x = moveAxis(node.input(0), axis, -1);
  Dim extent = x.dim(-1),
      k = node.hasAttr("k") ? node.intAttr("k") : node.dimInput(1);
  std::string range =
      text("k is {}, but must be from 0 to {}", k.pretty(), extent.pretty());
  requireLessEqual(node.builder, 0, k, range);
  requireLessEqual(node.builder, k, extent, range);
  requireLessEqual(node.builder, extent, kMaxRankedExtent,
                   text("an axis of more than {} elements is not supported",
                        kMaxRankedExtent));
  auto precedes = [&](Tensor a, Tensor b) {
    if (!node.intAttr("largest", 1))
      std::swap(a, b);
    return (a > b) | (isNaN(a) & equal(b, b));
  };
  Tensor own = unsqueeze(x, {-1}), other = unsqueeze(x, {-2});
  Tensor positions = iota(node.builder, extent);
  Tensor before =
      where(positions < unsqueeze(positions, {1}),
            unary(UnaryKind::Not, precedes(own, other)), precedes(other, own));
  Tensor places =
      moveAxis(reduce(ReduceKind::Sum, cast(before, DType::I32), {-1}), -1, -2);
  Tensor chosen = where(equal(places, iota(node.builder, k, 1)), positions, 0);
  chosen = squeeze(reduce(ReduceKind::Max, chosen, {-1}), {-1});
  node.setOutput(1, cast(moveAxis(chosen, -1, axis), DType::I64));
  return moveAxis(gatherElements(x, chosen, -1), -1, axis);
}

/// Sums, along one axis at a time, the taps that fall on each position.
Tensor col2Im(Node &node) {
  Tensor x = node.inputOfRank(0, 3);
  Dims image = node.dimsInput(1);
  Window window(node, node.intsInput(2));
  if (std::ssize(image) != window.rank())
    refuse("image_shape and block_shape must have the same length");
  Dims blocks = window.slideOver(node.builder, image),
       taps = toDims(window.taps);
  x = splitAxis(x, 2, blocks);
  x = splitAxis(x, 1, join(floorDiv(x.dim(1), product(taps)), taps));
  // [N, C, taps still to do..., image done..., blocks still to do...]
  int64_t at = window.rank() + 1;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    x = mergeAxes(moveAxis(x, 2, at), at, at + 2);
    Tensor tap = iota(node.builder, taps[axis]);
    Tensor start = iota(node.builder, image[axis], 1) +
                   numberLike(tap, window.low[axis]) -
                   tap * window.dilations[axis];
    Tensor block = start / window.strides[axis],
           count = numberLike(tap, blocks[axis]);
    Tensor falls = (start >= 0) & equal(block * window.strides[axis], start) &
                   (block < count);
    Tensor terms = where(withTrailingAxes(falls, window.rank() - 1 - axis),
                         gather(x, tap * count + block, at), 0);
    x = squeeze(reduce(ReduceKind::Sum, terms, {at + 1}), {at + 1});
  }
  return x;
}

/// `logits` is [N, C, d...]; the node has the targets and the classes' weights.
Tensor negativeLogLikelihood(Node &node, const Tensor &logits) {
  Tensor targets =
      withShape(node.input(1), join({logits.dim(0)}, spatialExtents(logits)),
                "the target");
  Tensor losses =
      -squeeze(gatherElements(logits, unsqueeze(targets, {1}), 1), {1});
  Tensor weights =
      broadcastTo(scalar(node.builder, 1, logits.dtype()), targets.shape());
  if (node.hasInput(2)) {
    weights = gather(withShape(node.input(2), {logits.dim(1)}, "the weight"),
                     targets, 0);
    losses = losses * weights;
  }
  if (node.hasAttr("ignore_index")) {
    Tensor ignored =
        equal(targets, numberLike(targets, node.intAttr("ignore_index")));
    losses = where(ignored, 0, losses);
    weights = where(ignored, 0, weights);
  }
  auto total = [](const Tensor &x) {
    return asScalar(reduce(ReduceKind::Sum, widen(x), axisRange(0, x.rank())));
  };
  size_t reduction = node.choiceAttr("reduction", {"mean", "sum", "none"});
  if (reduction == 2)
    return losses;
  return cast(reduction ? total(losses) : total(losses) / total(weights),
              logits.dtype());
}

Tensor softmaxCrossEntropy(Node &node) {
  Tensor logits = create<graph::SoftmaxOp>(node.inputOfRank(0, 2, INT64_MAX),
                                           Ints{1}, true);
  node.setOutput(1, logits);
  return negativeLogLikelihood(node, logits);
}

} // namespace

Operators indexingOperators() {
  const char *clamped = "An index out of range is clamped";
  const char *pairs = "Takes time in proportion to positions times updates, "
                      "which may be at most 2^26";
  return {
      {"Col2Im", col2Im},
      {"GatherElements",
       [](Node &node) {
         return gatherElements(node.input(0), node.input(1),
                               node.intAttr("axis", 0));
       },
       clamped},
      {"GatherND", gatherND, clamped},
      {"MaxUnpool", maxUnpool,
       "As ScatterElements; `output_shape` only where it changes nothing"},
      {"NegativeLogLikelihoodLoss",
       [](Node &node) {
         return negativeLogLikelihood(node, node.inputOfRank(0, 2, INT64_MAX));
       }},
      {"ReverseSequence", reverseSequence},
      {"Scatter", scatterElements, pairs},
      {"ScatterElements", scatterElements, pairs},
      {"ScatterND", scatterND, pairs},
      {"SoftmaxCrossEntropyLoss", softmaxCrossEntropy},
      {"TensorScatter", tensorScatter},
      {"TopK", topK,
       "Takes time in proportion to the square of the axis, which may have at "
       "most 16,384 elements"},
  };
}

} // namespace graphc::onnx

// Gathers and scatters with computed positions, and selection by rank.
#include "dialects/graph/Indexing.h"
#include "lib/onnx/ComputedSizes.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

using graph::ScatterKind;

Tensor gatherElements(const Tensor &x, const Tensor &indices, int64_t axis) {
  return {x.builder(), graph::takeAlongAxis(x.builder(), x.value(),
                                            indices.value(), x.axis(axis))};
}

Tensor gatherND(Node &node) {
  return {node.builder, graph::gatherND(node.builder, node.input(0).value(),
                                        node.input(1).value(),
                                        node.intAttr("batch_dims", 0))};
}

ScatterKind scatterKind(Node &node) {
  using enum ScatterKind;
  std::array kinds{Replace, Add, Mul, Min, Max};
  if (node.input(0).dtype() == DType::Bool)
    kinds = {Replace, Max, Min, Min, Max};
  return kinds[node.choiceAttr("reduction",
                               {"none", "add", "mul", "min", "max"})];
}

Tensor scatterElements(Node &node) {
  Tensor x = node.input(0);
  return {node.builder,
          graph::scatterElements(node.builder, scatterKind(node), x.value(),
                                 node.input(1).value(), node.input(2).value(),
                                 x.axis(node.intAttr("axis", 0)))};
}

Tensor scatterND(Node &node) {
  return {node.builder,
          graph::scatterND(node.builder, scatterKind(node),
                           node.input(0).value(), node.input(1).value(),
                           node.input(2).value())};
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
  Tensor indices = withShape(node.input(1), x.shape(), "I");
  return reshape(createOfKind<graph::ScatterOp>(ScatterKind::Replace, zeros,
                                                indices.value(), x.value(), 0),
                 shape);
}

Tensor topK(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.intAttr("axis", -1));
  Dims k = node.hasAttr("k")
               ? Dims{node.intAttr("k")}
               : sizesInput(node, 1, {{0, x.dim(axis).range().hi}});
  if (k.size() != 1)
    refuse("k must be one number, but is {}", pretty(k));
  graph::TopK top = graph::topK(node.builder, x.value(), axis, k.front(),
                                node.intAttr("largest", 1));
  node.setOutput(1, cast({node.builder, top.positions}, DType::I64));
  return {node.builder, top.values};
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
  const char *dropped = "An index out of range is dropped";
  return {
      {"Col2Im", col2Im},
      {"GatherElements",
       [](Node &node) {
         return gatherElements(node.input(0), node.input(1),
                               node.intAttr("axis", 0));
       },
       clamped},
      {"GatherND", gatherND, clamped},
      {"MaxUnpool", maxUnpool, "`output_shape` only where it changes nothing"},
      {"NegativeLogLikelihoodLoss",
       [](Node &node) {
         return negativeLogLikelihood(node, node.inputOfRank(0, 2, INT64_MAX));
       }},
      {"ReverseSequence", reverseSequence},
      {"Scatter", scatterElements, dropped},
      {"ScatterElements", scatterElements, dropped},
      {"ScatterND", scatterND, dropped},
      {"SoftmaxCrossEntropyLoss", softmaxCrossEntropy},
      {"TensorScatter", tensorScatter},
      {"TopK", topK, "Sorts the whole axis; NaN is the largest value"},
  };
}

} // namespace graphc::onnx

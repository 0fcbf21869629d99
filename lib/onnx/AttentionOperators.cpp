// Attention, and the other operators of sequence models' blocks.
#include "lib/onnx/Contrib.h"
#include "lib/onnx/ControlFlow.h"
#include "lib/onnx/Heads.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

#include <cmath>

namespace graphc::onnx {
namespace {

/// An input as [B, H, T, D]; if it is packed, the attribute `heads` gives H.
Tensor headsOf(Node &node, size_t index, const char *heads) {
  Tensor x = node.inputOfRank(index, 3, 4);
  return x.rank() == 4 ? x : splitHeads(x, node.countAttr(heads));
}

/// Repeats each head of `x` for the query heads that share it.
Tensor shareHeads(const Tensor &x, const Dim &heads) {
  if (x.dim(1) == heads)
    return x;
  Dim sharers = floorDiv(heads, max(x.dim(1), 1));
  requireEqual(x.builder(), sharers * x.dim(1), heads,
               text("{} query heads cannot share {} key heads", heads.pretty(),
                    x.dim(1).pretty()));
  return mergeAxes(broadcastTo(unsqueeze(x, {2}), {x.dim(0), x.dim(1), sharers,
                                                   x.dim(2), x.dim(3)}),
                   1, 3);
}

double defaultScale(const Tensor &query) {
  return 1 / std::sqrt(double(fixedExtent(query.dim(3), "the head size")));
}

/// The node's mask, as bools or of the type of `scores`.
Tensor maskOf(Node &node, const Tensor &scores) {
  Tensor mask = node.inputOfRank(3, 1, 4);
  bool isBool = mask.dtype() == DType::Bool;
  mask = isBool ? mask : cast(mask, scores.dtype());
  // From opset 24, keys beyond its end are masked. Two extents that are merely
  // spelled differently stay a guard, which costs no kernel anything.
  Dim width = mask.dim(-1), length = scores.dim(3);
  if (node.opset() >= 24 && width != length &&
      (width == Dim(1) || provablyLessEqual(width, length) || node.hasInput(6)))
    mask = padAxis(mask, -1, 0, max(length - width, 0), isBool ? 0 : -INFINITY);
  // It keeps its axes of extent 1, so that looking at it is cheap.
  Dims shape = mask.shape();
  for (int64_t axis = -mask.rank(); axis < 0; ++axis)
    if (shape.end()[axis] != Dim(1))
      shape.end()[axis] = scores.dim(axis);
  return broadcastTo(mask, shape);
}

/// `seen` becomes where no mask hides a score, unless there is none.
Tensor maskScores(Node &node, Tensor scores, const Dim &past, Tensor &seen) {
  auto note = [&](const Tensor &kept) { seen = seen ? seen & kept : kept; };
  auto keep = [&](const Tensor &kept) {
    scores = where(kept, scores, -INFINITY);
    note(kept);
  };
  if (node.hasInput(3)) {
    Tensor mask = maskOf(node, scores);
    if (mask.dtype() == DType::Bool) {
      keep(mask);
    } else {
      scores = scores + mask;
      note(compare(CompareKind::Ne, mask, -INFINITY));
    }
  }
  Tensor keys = iota(node.builder, scores.dim(3));
  Tensor used;
  if (node.hasInput(6))
    used = withTrailingAxes(
        cast(withShape(node.input(6), {scores.dim(0)}, "nonpad_kv_seqlen"),
             DType::I32),
        3);
  if (node.intAttr("is_causal", 0)) {
    // In a cache of a fixed size, the queries are the last of the keys in use.
    auto number = [&](const Dim &n) {
      return scalarOf(node.builder, n, DType::I32);
    };
    Tensor queries = iota(node.builder, scores.dim(2), 1);
    keep(keys <=
         queries + (used ? used - number(scores.dim(2)) : number(past)));
  }
  if (used)
    keep(keys < used);
  return scores;
}

Tensor attention(Node &node) {
  Tensor query = headsOf(node, 0, "q_num_heads");
  Tensor key = headsOf(node, 1, "kv_num_heads"),
         value = headsOf(node, 2, "kv_num_heads");
  Dim past = 0;
  if (node.hasInput(4) || node.hasInput(5)) {
    key = concat({node.input(4), key}, 2);
    value = concat({node.input(5), value}, 2);
    past = node.input(4).dim(2);
  }
  node.setOutput(1, key);
  node.setOutput(2, value);

  // Scaling the query first keeps f16 scores in range.
  double scale =
      node.hasAttr("scale") ? node.floatAttr("scale") : defaultScale(query);
  Tensor scaled = query * scale;
  Tensor stages[4] = {
      matmul(scaled, moveAxis(shareHeads(key, query.dim(1)), 3, 2))};
  double cap = node.floatAttr("softcap", 0);
  stages[1] =
      cap > 0 ? unary(UnaryKind::Tanh, stages[0] / cap) * cap : stages[0];
  Tensor seen;
  stages[2] = maskScores(node, stages[1], past, seen);
  Tensor logits =
      cast(stages[2], node.typeAttr("softmax_precision", query.dtype()));
  Tensor weights = create<graph::SoftmaxOp>(logits, Ints{3}, false);
  // The NaN of a padding token that sees no key would reach the real ones in
  // the next layer. The masks alone say which those are, so any other NaN
  // stays.
  Tensor seesAny;
  if ((node.hasInput(3) || node.hasInput(6)) && !node.intAttr(kEveryRowSees, 0))
    seesAny = reduce(ReduceKind::Max, seen, {-1});
  auto zeroUnseeing = [&](const Tensor &rows) {
    return seesAny ? where(seesAny, rows, 0) : rows;
  };
  stages[3] = cast(weights, query.dtype());
  int64_t shown = node.intAttr("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    refuse("qk_matmul_output_mode is {}, but must be from 0 to 3", shown);
  node.setOutput(3, shown == 3 ? zeroUnseeing(stages[3]) : stages[shown]);

  Tensor y = zeroUnseeing(
      matmul(stages[3], cast(shareHeads(value, query.dim(1)), query.dtype())));
  return node.input(0).rank() == 3 ? mergeHeads(y) : y;
}

Tensor flexAttention(Node &node) {
  Tensor query = node.inputOfRank(0, 4);
  auto shared = [&](size_t index) {
    return shareHeads(node.inputOfRank(index, 4), query.dim(1));
  };
  auto modify = [&](const char *graph, const Tensor &x) {
    if (!node.hasAttr(graph))
      return x;
    Tensors outputs = node.inlineGraph(graph, x);
    if (outputs.size() != 1)
      refuse("the graph {} must have one output", graph);
    return withShape(outputs[0], x.shape(), graph);
  };
  double scale =
      node.hasAttr("scale") ? node.floatAttr("scale") : defaultScale(query);
  Tensor scores =
      matmul(widen(query), moveAxis(widen(shared(1)), 3, 2)) * scale;
  scores =
      modify("score_mod",
             cast(scores, node.typeAttr("softmax_precision", scores.dtype())));
  Tensor weights =
      modify("prob_mod", create<graph::SoftmaxOp>(scores, Ints{3}, false));
  return cast(matmul(weights, cast(shared(2), weights.dtype())), query.dtype());
}

Tensor rotaryEmbedding(Node &node) {
  Tensor x = headsOf(node, 0, "num_heads");
  Dim size = x.dim(3);
  Dim rotated = node.intAttr("rotary_embedding_dim", 0)
                    ? node.countAttr("rotary_embedding_dim")
                    : size;
  requireLessEqual(node.builder, rotated, size,
                   "rotary_embedding_dim exceeds the head size");
  Dim half = floorDiv(rotated, 2);
  auto angles = [&](size_t index) {
    Tensor cache =
        node.hasInput(3)
            ? node.apply("Gather",
                         {node.inputOfRank(index, 2), node.inputOfRank(3, 2)},
                         {})[0]
            : node.inputOfRank(index, 3);
    return unsqueeze(broadcastTo(cache, {x.dim(0), x.dim(2), half}), {1});
  };
  Tensor cosine = angles(1), sine = angles(2);

  int64_t pairAxis = node.intAttr("interleaved", 0) ? 4 : 3;
  Tensor pairs = splitAxis(slice(x, 3, 0, rotated), 3,
                           pairAxis == 4 ? Dims{half, 2} : Dims{2, half});
  Tensor real = pick(pairs, pairAxis, 0), imaginary = pick(pairs, pairAxis, 1);
  Tensor y = mergeAxes(stack({real * cosine - imaginary * sine,
                              real * sine + imaginary * cosine},
                             pairAxis),
                       3, 5);
  if (rotated != size)
    y = concat({y, slice(x, 3, rotated, size - rotated)}, 3);
  return node.input(0).rank() == 3 ? mergeHeads(y) : y;
}

Tensor linearAttention(Node &node) {
  int64_t heads = node.countAttr("kv_num_heads");
  auto unpack = [&](size_t index, int64_t count) {
    return splitHeads(widen(node.inputOfRank(index, 3)), count);
  };
  Tensor query = unpack(0, node.countAttr("q_num_heads"));
  Tensor key = unpack(1, heads), value = unpack(2, heads);
  size_t rule = node.choiceAttr("update_rule",
                                {"gated_delta", "gated", "delta", "linear"});
  Tensor decay = rule < 2 ? unary(UnaryKind::Exp, unpack(4, heads)) : Tensor();
  Tensor rate = rule % 2
                    ? Tensor()
                    : unpack(5, node.input(5).dim(-1) == Dim(1) ? 1 : heads);
  Dims shape{key.dim(0), heads, key.dim(3), value.dim(3)};
  Tensor state = node.hasInput(3)
                     ? widen(withShape(node.input(3), shape, "past_state"))
                     : broadcastTo(scalar(node.builder, 0, key.dtype()), shape);

  for (const Tensor &x : {key, value, decay, rate})
    if (x)
      requireEqual(node.builder, x.dim(2), query.dim(2),
                   "the inputs must have the same length");
  auto body = [&](const Dim &step, ArrayRef<Tensor> carried) {
    auto row = [&](const Tensor &x) {
      return unsqueeze(pickStep(x, 2, step), {2});
    };
    Tensor next = decay ? carried[0] * moveAxis(row(decay), 3, 2) : carried[0];
    Tensor written = row(value);
    if (rate)
      written = (written - matmul(row(key), next)) * row(rate);
    next = next + moveAxis(row(key), 3, 2) * written;
    return StepResult{
        {next,
         squeeze(matmul(row(query), shareHeads(next, query.dim(1))), {2})}};
  };
  Tensors results = repeat(node, query.dim(2), state, body);
  state = results[0];
  double scale = node.floatAttr("scale", 0);
  node.setOutput(1, cast(state, node.input(node.hasInput(3) ? 3 : 0).dtype()));
  return cast(mergeHeads(moveAxis(results[1], 0, 2)) *
                  (scale ? scale : defaultScale(query)),
              node.input(0).dtype());
}

Tensor causalConvWithState(Node &node) {
  Tensor x = node.inputOfRank(0, 3), filter = node.inputOfRank(1, 3);
  int64_t channels = fixedExtent(x.dim(1), "the number of channels");
  Dim carried = filter.dim(2) - 1;
  Tensor all =
      node.hasInput(3)
          ? concat({withShape(node.input(3), {x.dim(0), channels, carried},
                              "past_state"),
                    x},
                   2)
          : padAxis(x, 2, carried, 0);
  node.setOutput(1, slice(all, 2, x.dim(2), carried));
  Tensor y = create<graph::ConvOp>(all, filter.value(), Ints{1}, Ints{1},
                                   Dims{0}, Dims{0}, uint64_t(channels), false);
  y = widen(y);
  if (node.hasInput(2))
    y = y + perChannel(widen(node.input(2)), y, "the bias");
  if (node.choiceAttr("activation", {"none", "silu", "swish"}))
    y = y * unary(UnaryKind::Sigmoid, y);
  return cast(y, x.dtype());
}

} // namespace

Operators attentionOperators() {
  return {
      {"Attention", attention, "A fully masked row is zero"},
      {"CausalConvWithState", causalConvWithState},
      {"ai.onnx.preview.FlexAttention", flexAttention},
      {"LinearAttention", linearAttention},
      {"RotaryEmbedding", rotaryEmbedding},
  };
}

} // namespace graphc::onnx

// onnxruntime's attention operators, as the standard Attention and
// RotaryEmbedding with their masks and caches written out.
#include "lib/onnx/Contrib.h"
#include "lib/onnx/Heads.h"
#include "lib/onnx/Operators.h"
#include "lib/onnx/Quantization.h"

#include <cmath>

namespace graphc::onnx {
namespace {

/// Everything is [B, H, T, D], and the mask broadcasts to the scores.
struct Operands {
  Tensor query, key, value, mask, pastKey, pastValue;
};

/// The result with its heads merged, and all the keys and all the values.
/// Without `mayHideRows`, each query sees a key.
std::vector<Tensor> attend(Node &node, const Operands &x, bool isCausal,
                           bool mayHideRows) {
  std::vector attributes{
      intAttribute(kEveryRowSees, !mayHideRows),
      intAttribute("is_causal", isCausal),
      floatAttribute("softcap", node.floatAttr("softcap", 0))};
  if (double scale = node.floatAttr("scale", 0))
    attributes.push_back(floatAttribute("scale", scale));
  std::vector<Tensor> results = node.apply(
      "Attention", {x.query, x.key, x.value, x.mask, x.pastKey, x.pastValue},
      attributes, 3);
  results[0] = mergeHeads(results[0]);
  return results;
}

/// Which keys a padding mask keeps, with the four axes of the scores.
Tensor keptKeys(const Tensor &mask, const Tensor &query, const Dim &keys) {
  Dim batch = query.dim(0);
  if (mask.rank() == 2)
    return unsqueeze(withShape(mask, {batch, keys}, "the mask") > 0, {1, 2});
  if (mask.rank() != 1)
    return unsqueeze(
        withShape(mask, {batch, query.dim(2), keys}, "the mask") > 0, {1});
  // The ends of the sequences, perhaps followed by their starts.
  Tensor positions = iota(mask.builder(), keys);
  auto bounds = [](const Tensor &part) {
    return withTrailingAxes(cast(part, DType::I32), 3);
  };
  if (mask.dim(0) != batch * 2)
    return positions < bounds(withShape(mask, {batch}, "the mask"));
  Tensor beforeEnd = positions < bounds(slice(mask, 0, 0, batch));
  return beforeEnd & (positions >= bounds(slice(mask, 0, batch, batch)));
}

/// Attention with a padding mask and a bias for the scores; both may be absent.
std::vector<Tensor> attendPadded(Node &node, Operands x, const Tensor &padding,
                                 const Tensor &bias) {
  x.mask = bias;
  double filter = node.floatAttr("mask_filter_value", -10000);
  if (padding) {
    Dim keys = x.key.dim(2) + (x.pastKey ? x.pastKey.dim(2) : 0);
    Tensor term =
        where(keptKeys(padding, x.query, keys), numberLike(x.query, 0), filter);
    x.mask = bias ? bias + term : term;
  }
  bool isCausal = node.intAttr("unidirectional", 0);
  if (isCausal)
    requireEqual(node.builder, x.query.dim(2), x.key.dim(2),
                 "unidirectional needs as many new keys as queries");
  // A filter beyond the range of f16 may have become an infinity.
  bool isFinite =
      x.query.dtype() == DType::F16 ? filter >= -65504 : std::isfinite(filter);
  return attend(node, x, isCausal, /*mayHideRows=*/bias || !isFinite);
}

/// Cuts the last axis into queries, keys and values of these widths.
std::array<Tensor, 3> splitProjections(const Tensor &all,
                                       ArrayRef<Dim> widths) {
  requireEqual(all.builder(), all.dim(-1), widths[0] + widths[1] + widths[2],
               text("{} cannot be cut into queries, keys and values of {}",
                    pretty(all.shape()), pretty(widths)));
  return {slice(all, -1, 0, widths[0]), slice(all, -1, widths[0], widths[1]),
          slice(all, -1, widths[0] + widths[1], widths[2])};
}

/// Attention over the joined projections `all`, with keys and values stacked in
/// `past` and in output 1.
Tensor selfAttention(Node &node, const Tensor &all, const Tensor &padding,
                     const Tensor &past, const Tensor &bias) {
  // The width of the rotation means nothing without `do_rotary`.
  refuseOtherAttributes(node, {"num_heads", "scale", "mask_filter_value",
                               "unidirectional", "qkv_hidden_sizes",
                               "rotary_embedding_dim"});
  int64_t heads = node.countAttr("num_heads");
  auto [query, key, value] = splitProjections(
      all, node.hasAttr("qkv_hidden_sizes")
               ? toDims(node.intsAttr("qkv_hidden_sizes", 3, 0, 1))
               : Dims(3, floorDiv(all.dim(-1), 3)));
  Operands x{splitHeads(query, heads), splitHeads(key, heads),
             splitHeads(value, heads)};
  if (past) {
    x.pastKey = pick(past, 0, 0);
    x.pastValue = pick(past, 0, 1);
  }
  std::vector<Tensor> results = attendPadded(node, x, padding, bias);
  if (node.wantsOutput(1))
    node.setOutput(1, stack({results[1], results[2]}, 0));
  return results[0];
}

Tensor attention(Node &node) {
  refuseInputs(node, {{6, "past_sequence_length"}}, 7);
  Tensor all = matmul(node.inputOfRank(0, 3), node.inputOfRank(1, 2));
  if (node.hasInput(2))
    all = all + node.input(2);
  return selfAttention(node, all, node.optionalInput(3), node.optionalInput(4),
                       node.optionalInput(5));
}

Tensor qAttention(Node &node) {
  refuseInputs(node, {}, 9);
  Quantized x{node.inputOfRank(0, 3), node.input(3), node.optionalInput(6)};
  Quantized w{node.inputOfRank(1, 2), node.input(4), node.optionalInput(7)};
  Tensor all = matmul(x, w);
  all = all + node.input(2);
  return selfAttention(node, all, node.optionalInput(5), node.optionalInput(8),
                       {});
}

Tensor multiHeadAttention(Node &node) {
  refuseOtherAttributes(
      node, {"num_heads", "scale", "mask_filter_value", "unidirectional"});
  refuseInputs(node, {{8, "past_sequence_length"}, {9, "cache_indirection"}},
               10);
  if (!node.hasInput(1) || !node.hasInput(2))
    refuse("packed queries, keys and values are not supported");
  int64_t heads = node.countAttr("num_heads");
  Dim width = node.inputOfRank(0, 3).dim(2);
  auto operand = [&](size_t index) {
    // Keys and values that have heads are a cache, which has its bias already.
    Tensor x = node.inputOfRank(index, 3, 4);
    if (x.rank() == 4)
      return x;
    if (node.hasInput(3))
      x = x +
          slice(node.inputOfRank(3, 1), 0, width * int64_t(index), x.dim(2));
    return splitHeads(x, heads);
  };
  Operands x{
      operand(0),           operand(1), operand(2), {}, node.optionalInput(6),
      node.optionalInput(7)};
  std::vector<Tensor> results =
      attendPadded(node, x, node.optionalInput(4), node.optionalInput(5));
  node.setOutput(1, results[1]);
  node.setOutput(2, results[2]);
  return results[0];
}

/// Rotates as much of each head of `x` as the caches have angles for.
Tensor rotate(Node &node, const Tensor &x, const Tensor &positions,
              size_t firstCache, const char *interleaved) {
  Tensor cosines = node.inputOfRank(firstCache, 2);
  requireLessEqual(node.builder, x.dim(2), cosines.dim(0),
                   "the sequence is longer than cos_cache");
  int64_t width = 2 * fixedExtent(cosines.dim(1), "the width of cos_cache");
  return node.apply("RotaryEmbedding",
                    {x, cosines, node.input(firstCache + 1), positions},
                    {intAttribute("interleaved", node.intAttr(interleaved, 0)),
                     intAttribute("rotary_embedding_dim", width)})[0];
}

Tensor rotaryEmbedding(Node &node) {
  refuseOtherAttributes(
      node, {"interleaved", "num_heads", "rotary_embedding_dim", "scale"});
  if (node.floatAttr("scale", 1) != 1)
    refuse("a scale other than 1 is not supported");
  Tensor x = node.inputOfRank(0, 3, 4), positions = node.inputOfRank(1, 0, 2);
  Dim rotated = node.inputOfRank(2, 2).dim(1) * 2;
  if (int64_t given = node.intAttr("rotary_embedding_dim", 0))
    requireEqual(node.builder, rotated, given,
                 "cos_cache must be half as wide as rotary_embedding_dim");
  bool hasHeads = x.rank() == 4;
  if (!hasHeads)
    x = splitHeads(x, node.intAttr("num_heads", 0)
                          ? node.countAttr("num_heads")
                          : fixedExtent(floorDiv(x.dim(2), max(rotated, 1)),
                                        "the number of heads"));
  if (positions.rank() == 2)
    requireEqual(node.builder, positions.dim(1), x.dim(2),
                 "position_ids must have a column for each token");
  // One number is the first position.
  if (positions.rank() < 2) {
    Tensor steps = cast(iota(node.builder, x.dim(2)), positions.dtype());
    positions = unsqueeze(asScalar(positions) + steps, {0});
  }
  Tensor y = rotate(node, x, positions, 2, "interleaved");
  return hasHeads ? y : mergeHeads(y);
}

/// A cache of `length` positions. Each sequence has `fresh` from its `start`
/// on, `past` before that, and zeros after it. `start` is [B, 1].
Tensor appendAt(const Tensor &past, const Tensor &fresh, const Tensor &start,
                const Dim &length) {
  GraphBuilder &builder = fresh.builder();
  Tensor count = scalarOf(builder, fresh.dim(2), DType::I32);
  Tensor offsets = iota(builder, length) - start;
  Tensor rows = iota(builder, fresh.dim(0), 1) * count;
  Tensor placed = moveAxis(
      gather(mergeAxes(moveAxis(fresh, 2, 1), 0, 2), rows + offsets, 0), 2, 1);
  offsets = unsqueeze(offsets, {1, 3});
  placed = where((offsets >= 0) & (offsets < count), placed, 0);
  if (!past)
    return placed;
  return where(offsets < 0, padAxis(past, 2, 0, length - past.dim(2)), placed);
}

Operands groupedOperands(Node &node) {
  int64_t heads = node.countAttr("num_heads");
  int64_t groups = node.countAttr("kv_num_heads");
  Tensor first = node.inputOfRank(0, 3);
  Dim size = floorDiv(first.dim(2), heads + 2 * groups);
  auto [query, key, value] =
      node.hasInput(1)
          ? std::array{first, node.inputOfRank(1, 3), node.inputOfRank(2, 3)}
          : splitProjections(first,
                             {size * heads, size * groups, size * groups});
  return {splitHeads(query, heads), splitHeads(key, groups),
          splitHeads(value, groups)};
}

Tensor groupQueryAttention(Node &node) {
  refuseOtherAttributes(node, {"num_heads", "kv_num_heads", "scale", "softcap",
                               "do_rotary", "rotary_interleaved", "causal",
                               "local_window_size", "smooth_softmax",
                               "qk_norm_epsilon"});
  if (node.intAttr("causal", 1) != 1 || node.intAttr("smooth_softmax", 0) == 1)
    refuse("smooth_softmax, and causal = 0, are not supported");
  refuseInputs(node, {{9, "position_ids"}, {11, "head_sink"}}, 12);
  Operands x = groupedOperands(node);
  Dim count = x.query.dim(2), total = node.dimInput(6);
  auto number = [&](const Dim &value) {
    return scalarOf(node.builder, value, DType::I32);
  };

  // A first prompt starts at 0, however much of it is padding.
  Tensor ends =
      cast(reshape(node.input(5), {x.query.dim(0), 1}), DType::I32) + 1;
  Tensor start =
      where(equal(number(count), number(total)), 0, ends - number(count));
  Tensor positions = start + iota(node.builder, count);
  if (node.intAttr("do_rotary", 0)) {
    requireLessEqual(node.builder, total, node.inputOfRank(7, 2).dim(0),
                     "total_sequence_length exceeds cos_cache");
    x.query = rotate(node, x.query, positions, 7, "rotary_interleaved");
    x.key = rotate(node, x.key, positions, 7, "rotary_interleaved");
  }
  Dim length =
      node.hasInput(3) ? max(total, node.inputOfRank(3, 4).dim(2)) : total;
  x.key = appendAt(node.optionalInput(3), x.key, start, length);
  x.value = appendAt(node.optionalInput(4), x.value, start, length);
  node.setOutput(1, x.key);
  node.setOutput(2, x.value);

  Tensor keys = iota(node.builder, length);
  Tensor last = unsqueeze(minimum(positions, ends - 1), {1, 3});
  x.mask = keys <= last;
  if (node.intAttr("local_window_size", -1) >= 0)
    x.mask =
        x.mask & (keys > last - double(node.countAttr("local_window_size")));
  if (node.hasInput(10)) {
    Tensor bias = node.inputOfRank(10, 4);
    requireEqual(node.builder, bias.dim(3), total,
                 "attention_bias must have a column for each key");
    x.mask =
        where(x.mask, padAxis(bias, 3, 0, length - bias.dim(3)), -INFINITY);
  }
  return attend(node, x, /*isCausal=*/false,
                /*mayHideRows=*/node.hasInput(10))[0];
}

} // namespace

Operators contribAttentionOperators() {
  const char *fused = "No rotation, shared cache buffer or 4-D mask";
  return {
      {"com.microsoft.Attention", attention, fused},
      {"com.microsoft.GroupQueryAttention", groupQueryAttention,
       "Causal; no `position_ids`, sinks, norms, or quantised or sliding "
       "cache. "
       "`total_sequence_length` decides a shape"},
      {"com.microsoft.MultiHeadAttention", multiHeadAttention,
       "No packed operands, shared cache buffer or `qk` output"},
      {"com.microsoft.QAttention", qAttention, fused},
      {"com.microsoft.RotaryEmbedding", rotaryEmbedding,
       "No packed batches or `scale`"},
  };
}

} // namespace graphc::onnx

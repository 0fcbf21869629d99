// Attention and rotary embeddings.
#pragma once

#include "graphc/ops.hpp"

namespace graphc {

struct AttentionOptions {
  /// Broadcasts to [..., heads, queries, keys]. A bool says which keys a query
  /// sees, and a float is added to the scores.
  Tensor mask = {};
  /// Each query sees the keys up to its own. The last query belongs to the last
  /// key, so the keys may begin with a cache.
  bool causal = false;
  /// By default 1 / sqrt(size).
  std::optional<double> scale = {};
};

/// softmax(scale * query * transpose(key) + mask) * value, as one kernel that
/// never stores the scores. Each operand is [..., heads, length, size], and the
/// leading axes broadcast. Keys and values may have fewer heads, each of which
/// serves a run of query heads. A query that sees no key gives zeros.
GRAPHC_EXPORT Tensor attention(Tensor query, Tensor key, Tensor value,
                               AttentionOptions options = {});

struct RotaryOptions {
  /// Pair `i` turns by `position * pow(base, -2 * i / size)`.
  double base = 10000;
  /// Pairs are neighbours. Otherwise they are `size / 2` apart, as in Llama.
  bool interleaved = false;
  /// How many leading elements of the last axis turn. By default all do.
  std::optional<std::int64_t> size = {};
};

/// Turns pairs along the last axis of `x`. `positions` broadcasts to the other
/// axes, so for [..., length, size] it may be `arange(length)`.
GRAPHC_EXPORT Tensor rotary(Tensor x, Tensor positions,
                            const RotaryOptions &options = {});

} // namespace graphc

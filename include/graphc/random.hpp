// Random numbers as pure functions of a key, by Threefry-2x32. There is no
// hidden state: use each key once, and split it for more.
#pragma once

#include "graphc/tensor.hpp"

namespace graphc::random {

/// A key is a u32 tensor of shape [2], so a new seed compiles nothing. Numbers
/// are made on the key's device.
GRAPHC_EXPORT Tensor key(std::uint64_t seed, const Device &device = {});
/// Two independent keys.
GRAPHC_EXPORT std::pair<Tensor, Tensor> split(Tensor key);
/// `count` of them, as [count, 2].
GRAPHC_EXPORT Tensor split(Tensor key, std::int64_t count);

/// u32 words, which are the same on every device.
GRAPHC_EXPORT Tensor bits(Tensor key, Shape shape);
/// From 0 up to, but without, 1.
GRAPHC_EXPORT Tensor uniform(Tensor key, Shape shape, DType dtype = DType::F32);
GRAPHC_EXPORT Tensor normal(Tensor key, Shape shape, DType dtype = DType::F32);
/// True with the given probability, which broadcasts to `shape`.
GRAPHC_EXPORT Tensor bernoulli(Tensor key, Shape shape, Tensor probability);
/// i32, from `low` up to, but without, `high`.
GRAPHC_EXPORT Tensor integers(Tensor key, Shape shape, std::int32_t low,
                              std::int32_t high);

} // namespace graphc::random

// Attention and rotary embeddings.
#include "graphc/attention.hpp"

#include "graphc/indexing.hpp"
#include "lib/jit/Composites.h"
#include "lib/jit/Operands.h"

#include <bit>
#include <cfloat>
#include <cmath>

using namespace graphc::trace;

namespace graphc {
namespace {

constexpr const char *kName = "attention";

Shape withMatrices(Shape leading, int64_t rows, int64_t columns) {
  leading.insert(leading.end(), {rows, columns});
  return leading;
}

llvm::ArrayRef<int64_t> leadingAxes(const Tensor &x) {
  return llvm::ArrayRef(x.shape()).drop_back(2);
}

/// Repeats each head of `x` for the query heads that share it. This is a view,
/// which the kernel reads through.
Tensor shareHeads(Tensor x, const Tensor &query) {
  if (x.ndim() < 3 || query.ndim() < 3 || x.shape(-3) == query.shape(-3) ||
      x.shape(-3) == 1 || query.shape(-3) == 1)
    return x;
  int64_t heads = query.shape(-3), shared = x.shape(-3);
  if (shared == 0 || heads % shared != 0)
    fail("{}: the {} heads of the queries {} cannot share the {} heads of {}",
         kName, heads, quote(query.shape()), shared, quote(x.shape()));
  Shape shape = x.shape();
  shape.insert(shape.end() - 2, heads / shared);
  return flatten(broadcast(kName, expandDims(std::move(x), -3), shape), -4, -3);
}

struct Mask {
  /// What is added to the scores. It is finite for a query that sees no key,
  /// which would otherwise make a NaN, here or in a gradient.
  Tensor bias;
  /// Whether each query sees any key.
  Tensor sees;
};

Mask prepareMask(Tensor mask, const Shape &scores, DType dtype, bool causal) {
  if (mask.dtype() != DType::Bool && !isFloat(mask.dtype()))
    fail("{}: the mask must be bool or float, not {}", kName,
         toString(mask.dtype()));
  if (broadcastShapes(kName, mask.shape(), scores) != scores)
    fail("{}: the mask {} must broadcast to the scores {}", kName,
         quote(mask.shape()), quote(scores));
  dtype = promote(dtype, DType::F32);
  Tensor visible, bias;
  bool isBool = mask.dtype() == DType::Bool;
  if (isBool) {
    // Finite everywhere, so that a padding mask is not stored for each query.
    visible = std::move(mask);
    bias = where(visible, literal(0, dtype), literal(-FLT_MAX, dtype));
  } else {
    mask = convert(kName, std::move(mask), dtype);
    visible = mask != literal(-double(INFINITY), dtype);
    bias = std::move(mask);
  }
  int64_t queries = scores.end()[-2], keys = scores.back();
  Shape rows = broadcastShapes(kName, visible.shape(),
                               {causal ? queries : int64_t{1}, keys});
  visible = broadcast(kName, std::move(visible), rows);
  if (causal)
    visible = tril(std::move(visible), keys - queries);
  Tensor sees = any(std::move(visible), -1, true);
  if (!isBool)
    bias = where(sees, std::move(bias), literal(0, dtype));
  return {broadcast(kName, std::move(bias), scores), std::move(sees)};
}

} // namespace

Tensor attention(Tensor query, Tensor key, Tensor value,
                 AttentionOptions options) {
  auto refuse = [&](const char *reason) {
    fail("{}: the queries {}, keys {} and values {} do not fit: {}", kName,
         quote(query.shape()), quote(key.shape()), quote(value.shape()),
         reason);
  };
  if (std::min({query.ndim(), key.ndim(), value.ndim()}) < 2)
    refuse("each needs a length and a size");
  int64_t queries = query.shape(-2), keys = key.shape(-2),
          size = query.shape(-1);
  if (key.shape(-1) != size)
    refuse("queries and keys must have the same size");
  if (value.shape(-2) != keys)
    refuse("keys and values must have the same length");
  if (options.causal && queries > keys)
    refuse("causal masking needs a key for each query");
  double scale =
      options.scale.value_or(1 / std::sqrt(std::max(double(size), 1.0)));

  DeviceScope scope(
      detail::Access::device(deviceOf(kName, {query, key, value})));
  DType dtype = floatOf(promote(promote(query, key), value.dtype()));
  key = shareHeads(std::move(key), query);
  value = shareHeads(std::move(value), query);
  Shape batch = broadcastShapes(
      kName, broadcastShapes(kName, leadingAxes(query), leadingAxes(key)),
      leadingAxes(value));
  Shape shape = withMatrices(batch, queries, value.shape(-1));
  std::vector<Tensor> inputs;
  for (Tensor *x : {&query, &key, &value}) {
    Shape own = withMatrices(batch, x->shape(-2), x->shape(-1));
    inputs.push_back(
        broadcast(kName, convert(kName, std::move(*x), dtype), own));
  }
  Mask mask;
  if (options.mask.isDefined()) {
    mask =
        prepareMask(std::move(options.mask), withMatrices(batch, queries, keys),
                    dtype, options.causal);
    inputs.push_back(std::move(mask.bias));
  }
  Tensor result = make(kName,
                       {Op::Composite,
                        uint8_t(Composite::Attention),
                        dtype,
                        shape,
                        {std::bit_cast<int64_t>(scale), options.causal}},
                       inputs);
  if (!mask.sees.isDefined())
    return result;
  return where(std::move(mask.sees), std::move(result), literal(0, dtype));
}

Tensor rotary(Tensor x, Tensor positions, const RotaryOptions &options) {
  constexpr const char *name = "rotary";
  int64_t last = resolveAxis(name, -1, x), whole = x.shape(last);
  int64_t size = options.size.value_or(whole), half = size / 2;
  if (size < 0 || size > whole || size % 2 != 0)
    fail("{}: cannot turn {} elements of {} in pairs", name, size,
         quote(x.shape()));
  if (!(options.base > 0))
    fail("{}: the base must be positive, not {}", name, options.base);
  Shape rows(x.shape().begin(), x.shape().end() - 1);
  if (broadcastShapes(name, positions.shape(), rows) != rows)
    fail("{}: the positions {} must broadcast to all but the last axis of {}",
         name, quote(positions.shape()), quote(x.shape()));

  // (a, b) becomes (a, b) * cos(-t, t) + (b, a) * sin(-t, t).
  DeviceScope scope(detail::Access::device(deviceOf(name, {x, positions})));
  std::vector<float> rates(size);
  for (int64_t i = 0; i < half; ++i) {
    auto rate = float(std::pow(options.base, -double(i) / double(half)));
    rates[options.interleaved ? 2 * i : i] = -rate;
    rates[options.interleaved ? 2 * i + 1 : half + i] = rate;
  }
  Tensor angles =
      expandDims(astype(std::move(positions), DType::F32), -1) * tensor(rates);
  x = toFloat(name, std::move(x));
  DType dtype = x.dtype();
  auto part = [&](int64_t start, int64_t stop) {
    std::vector<Slice> slices(last);
    slices.push_back({start, stop});
    return slice(x, slices);
  };
  Shape pairs = options.interleaved ? withMatrices(rows, half, 2)
                                    : withMatrices(rows, 2, half);
  Tensor partners = flatten(
      flip(reshape(part(0, size), pairs), options.interleaved ? -1 : -2), -2);
  Tensor turned = astype(
      part(0, size) * cos(angles) + std::move(partners) * sin(angles), dtype);
  if (size < whole)
    turned = concatenate({std::move(turned), part(size, whole)}, -1);
  x = {};
  return turned;
}

} // namespace graphc

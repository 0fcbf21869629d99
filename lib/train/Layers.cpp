#include "graphc/layers.hpp"

#include "graphc/attention.hpp"
#include "graphc/grad.hpp"
#include "graphc/random.hpp"
#include "lib/train/Operands.h"

#include <numeric>

using namespace graphc::train;

namespace graphc {

struct Layers::Pass {
  TrainingState state;
  Mode mode;
  DType precision;
  /// Split off the state's key when the first one is needed.
  Tensor key = {};
  uint32_t keysDrawn = 0;
};

namespace {

Layers::Initializer uniformWithin(double bound) {
  return [bound](Tensor key, const Shape &shape) {
    return random::uniform(std::move(key), shape) * (2 * bound) - bound;
  };
}

/// PyTorch's default for the weight and the bias of a product.
Layers::Initializer uniformFor(const Shape &weight) {
  double fanIn = std::accumulate(weight.begin() + 1, weight.end(), 1.0,
                                 std::multiplies<double>());
  return uniformWithin(fanIn > 0 ? 1 / std::sqrt(fanIn) : 0);
}

Layers::Initializer filledWith(double value) {
  return [value](Tensor key, const Shape &shape) {
    return full(shape, value, DType::F32, key.device());
  };
}

/// The named tensor of `part`, which `make` adds if it may.
Tensor provide(NamedTensors &part, const char *kind, const std::string &name,
               const Shape &shape, Mode mode,
               llvm::function_ref<Tensor()> make) {
  if (mode == Mode::Initialize && !part.contains(name))
    part.emplace(name, make());
  const Tensor &found = lookUp(part, name, "Layers", kind);
  if (found.shape() != shape)
    fail("Layers: the {} \"{}\" is {}, but here it must be {}", kind, name,
         quote(found.shape()), quote(shape));
  return found;
}

void requireAxes(const char *call, const std::string &name, const Tensor &x,
                 int64_t least, const char *form) {
  if (x.ndim() < least)
    fail("{} \"{}\": the input must be {}, not {}", call, name, form,
         quote(x.shape()));
}

Tensor affine(const Layers &layers, Tensor x, Tensor weight, Tensor bias) {
  Tensor product = matmul(layers.narrow(std::move(x)),
                          transpose(layers.narrow(std::move(weight))));
  if (!bias.isDefined())
    return product;
  return std::move(product) + layers.narrow(std::move(bias));
}

/// A layer without products keeps the type of a float input.
DType resultTypeFor(const Tensor &x) {
  return isFloat(x.dtype()) ? x.dtype() : DType::F32;
}

} // namespace

Layers::Layers(TrainingState state, Mode mode, DType precision)
    : pass(std::make_shared<Pass>(Pass{std::move(state), mode, precision})) {
  if (!isFloat(precision) || precision == DType::F64)
    fail("Layers: the precision must be f32, f16 or bf16, not {}",
         toString(precision));
}

const TrainingState &Layers::state() const { return pass->state; }

Mode Layers::mode() const { return pass->mode; }

DType Layers::precision() const { return pass->precision; }

Layers Layers::operator[](const std::string &name) const {
  Layers inner = *this;
  if (!name.empty())
    inner.prefix += name + ".";
  return inner;
}

Layers Layers::operator[](int64_t position) const {
  return (*this)[std::to_string(position)];
}

Tensor Layers::parameter(const std::string &name) const {
  return lookUp(pass->state.parameters, prefix + name, "Layers", "parameter");
}

Tensor Layers::parameter(const std::string &name, const Shape &shape,
                         const Initializer &initializer) const {
  return provide(pass->state.parameters, "parameter", prefix + name, shape,
                 mode(), [&] { return initializer(key(), shape); });
}

Tensor Layers::buffer(const std::string &name, const Shape &shape,
                      double initial) const {
  return provide(pass->state.buffers, "buffer", prefix + name, shape, mode(),
                 [&] { return filledWith(initial)(key(), shape); });
}

// Threefry is a block cipher, so keys that differ in one bit are unrelated.
Tensor Layers::key() const {
  NamedTensors &keys = pass->state.random;
  if (!pass->key.isDefined()) {
    auto [next, own] =
        random::split(lookUp(keys, kKey, "Layers", "random key"));
    keys[kKey] = std::move(next);
    pass->key = std::move(own);
  }
  return pass->key ^ pass->keysDrawn++;
}

Tensor Layers::narrow(Tensor x) const {
  return astype(std::move(x), precision());
}

Tensor Layers::linear(const std::string &name, Tensor x, int64_t features,
                      bool bias) const {
  requireAxes("linear", prefix + name, x, 1, "[..., features]");
  Layers own = (*this)[name];
  Shape shape{features, x.shape(-1)};
  Tensor weight = own.parameter("weight", shape, uniformFor(shape));
  return affine(own, std::move(x), std::move(weight),
                bias ? own.parameter("bias", {features}, uniformFor(shape))
                     : Tensor());
}

Tensor Layers::convolve(bool transposed, const std::string &name, Tensor x,
                        int64_t channels, Shape taps,
                        const ConvOptions &options, bool bias) const {
  const char *call = transposed ? "convTranspose" : "conv";
  requireAxes(call, prefix + name, x, 3, "[N, C, spatial...]");
  int64_t inputs = x.shape(1), groups = options.groups;
  if (groups < 1 || inputs % groups != 0 || channels % groups != 0)
    fail("{} \"{}\": {} and {} channels cannot form {} groups", call,
         prefix + name, inputs, channels, groups);
  if (taps.size() == 1)
    taps = Shape(x.ndim() - 2, taps[0]);
  Shape shape = transposed ? Shape{inputs, channels / groups}
                           : Shape{channels, inputs / groups};
  llvm::append_range(shape, taps);

  Layers own = (*this)[name];
  Tensor weight = narrow(own.parameter("weight", shape, uniformFor(shape)));
  Tensor offset =
      bias ? narrow(own.parameter("bias", {channels}, uniformFor(shape)))
           : Tensor();
  return (transposed ? graphc::convTranspose : graphc::conv)(
      narrow(std::move(x)), std::move(weight), std::move(offset), options);
}

Tensor Layers::conv(const std::string &name, Tensor x, int64_t channels,
                    const Shape &taps, const ConvOptions &options,
                    bool bias) const {
  return convolve(false, name, std::move(x), channels, taps, options, bias);
}

Tensor Layers::convTranspose(const std::string &name, Tensor x,
                             int64_t channels, const Shape &taps,
                             const ConvOptions &options, bool bias) const {
  return convolve(true, name, std::move(x), channels, taps, options, bias);
}

Tensor Layers::embedding(const std::string &name, Tensor indices, int64_t count,
                         int64_t features) const {
  auto normal = [](Tensor key, const Shape &shape) {
    return random::normal(std::move(key), shape);
  };
  return take((*this)[name].parameter("weight", {count, features}, normal),
              std::move(indices), 0);
}

// Both statistics come from one pass over the batch, as do both sums of the
// gradient. E[x^2] - E[x]^2 would cancel if the mean were far from zero, so `x`
// is first measured from one of its own elements.
Tensor Layers::batchNorm(const std::string &name, Tensor x, double momentum,
                         double epsilon) const {
  requireAxes("batchNorm", prefix + name, x, 2, "[N, C, spatial...]");
  requireWithin("batchNorm", "momentum", momentum, 0, 1);
  Layers own = (*this)[name];
  Shape shape = x.shape(), channels{shape[1]};
  Tensor weight = own.parameter("weight", channels, filledWith(1));
  Tensor bias = own.parameter("bias", channels, filledWith(0));
  Tensor pastMean = own.buffer("running_mean", channels, 0);
  Tensor pastVariance = own.buffer("running_var", channels, 1);
  DType dtype = resultTypeFor(x);
  if (mode() != Mode::Train)
    return astype(graphc::batchNorm(widen(std::move(x)), pastMean, pastVariance,
                                    weight, bias, epsilon),
                  dtype);

  Shape axes, spread(shape.size(), 1);
  std::vector<Slice> sample(shape.size());
  double count = 1;
  // One pass gives the variance around an origin. The mean of any 256th of the
  // values lies within 16 deviations of the whole's, so at most 8 bits cancel.
  int64_t thinning = 256;
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    if (axis == 1)
      continue;
    axes.push_back(axis);
    count *= double(shape[axis]);
    int64_t taken = (shape[axis] + thinning - 1) / thinning;
    thinning = std::max<int64_t>(
        thinning * taken / std::max<int64_t>(shape[axis], 1), 1);
    int64_t first = (shape[axis] - taken) / 2;
    sample[axis] = {first, first + taken};
  }
  if (count < 2)
    fail("batchNorm \"{}\": training needs more than one value for each "
         "channel, but the input is {}",
         prefix + name, quote(shape));
  spread[1] = shape[1];

  Tensor origin = mean(widen(slice(stopGradient(x), sample)), axes, true);
  Tensor offsets = widen(std::move(x)) - origin;
  Tensor centre = mean(offsets, axes, true);
  Tensor variance = mean(square(offsets), axes, true) - square(centre);
  // Unlike `maximum`, this keeps the whole gradient of a constant channel.
  variance = where(variance < 0.0, 0.0, variance);

  auto record = [&](const char *buffer, const Tensor &past, Tensor now) {
    now = astype(reshape(stopGradient(std::move(now)), channels), past.dtype());
    // A step that overflows is skipped, and must leave no trace here.
    Tensor next = past + (std::move(now) - past) * momentum;
    pass->state.buffers[own.prefix + buffer] =
        where(isfinite(next), next, past);
  };
  record("running_mean", pastMean, origin + centre);
  record("running_var", pastVariance, variance * (count / (count - 1)));

  Tensor scale = rsqrt(variance + epsilon) * reshape(weight, spread);
  Tensor shift = reshape(bias, spread) - centre * scale;
  return astype(std::move(offsets) * scale + shift, dtype);
}

Tensor Layers::layerNorm(const std::string &name, Tensor x,
                         double epsilon) const {
  requireAxes("layerNorm", prefix + name, x, 1, "[..., features]");
  Layers own = (*this)[name];
  Tensor weight = own.parameter("weight", {x.shape(-1)}, filledWith(1));
  Tensor bias = own.parameter("bias", {x.shape(-1)}, filledWith(0));
  DType dtype = resultTypeFor(x);
  return astype(graphc::layerNorm(widen(std::move(x)), weight, bias, epsilon),
                dtype);
}

Tensor Layers::dropout(Tensor x, double probability) const {
  requireWithin("dropout", "the probability", probability, 0, 1);
  if (mode() != Mode::Train || probability == 0)
    return x;
  DType dtype = resultTypeFor(x);
  Tensor kept = random::bernoulli(key(), x.shape(), 1 - probability);
  double gain = probability < 1 ? 1 / (1 - probability) : 0;
  return astype(where(std::move(kept), widen(std::move(x)) * gain, 0.0), dtype);
}

Tensor Layers::attention(const std::string &name, Tensor x, int64_t heads,
                         const MultiheadOptions &options) const {
  Tensor input = std::move(x);
  const Tensor &memory = options.memory.isDefined() ? options.memory : input;
  if (input.ndim() != 3 || memory.ndim() != 3 ||
      input.shape(0) != memory.shape(0) || input.shape(2) != memory.shape(2))
    fail("attention \"{}\": the input and the memory must be [batch, "
         "positions, features] and differ in positions alone, not {} and {}",
         prefix + name, quote(input.shape()), quote(memory.shape()));
  int64_t features = input.shape(2);
  if (heads < 1 || features % heads != 0)
    fail("attention \"{}\": {} features cannot form {} heads", prefix + name,
         features, heads);

  Layers own = (*this)[name];
  auto biasOf = [&](const char *parameter, int64_t count) {
    return options.bias ? own.parameter(parameter, {count}, filledWith(0))
                        : Tensor();
  };
  // Glorot's bound, for three times as many outputs as inputs.
  Tensor weight =
      own.parameter("in_proj_weight", {3 * features, features},
                    uniformWithin(std::sqrt(1.5 / double(features))));
  Tensor bias = biasOf("in_proj_bias", 3 * features);
  // Parts `first` to `last` of query, key and value, by one product.
  std::vector<Tensor> parts;
  auto project = [&](const Tensor &source, int64_t first, int64_t last) {
    auto rows = [&](const Tensor &all) {
      return all.isDefined()
                 ? slice(all, {{first * features, (last + 1) * features}})
                 : all;
    };
    for (Tensor &part : split(affine(own, source, rows(weight), rows(bias)),
                              last + 1 - first, 2))
      parts.push_back(
          swapAxes(reshape(std::move(part), {source.shape(0), source.shape(1),
                                             heads, features / heads}),
                   1, 2));
  };
  project(input, 0, options.memory.isDefined() ? 0 : 2);
  if (options.memory.isDefined())
    project(memory, 1, 2);

  AttentionOptions masking{options.mask, options.causal};
  if (masking.mask.isDefined() && isFloat(masking.mask.dtype()))
    masking.mask = narrow(masking.mask);
  Tensor mixed = graphc::attention(parts[0], parts[1], parts[2], masking);
  Shape square{features, features};
  Tensor outward = own.parameter("out_proj.weight", square, uniformFor(square));
  return affine(own, reshape(swapAxes(std::move(mixed), 1, 2), input.shape()),
                std::move(outward), biasOf("out_proj.bias", features));
}

} // namespace graphc

// Layers with PyTorch's parameter names, layouts and initial values. A network
// is a plain function, which names each layer where it uses it:
//
//   gc::Tensor network(gc::Layers net, gc::Tensor x) {
//     x = gc::relu(net.linear("hidden", x, 128));   // hidden.weight, .bias
//     return net.linear("head", net.dropout(x, 0.1), 10);
//   }
#pragma once

#include "graphc/nn.hpp"
#include "graphc/training_state.hpp"

#include <functional>

namespace graphc {

enum class Mode : std::uint8_t {
  /// As `Evaluate`, but a layer adds what the state lacks.
  Initialize,
  /// Dropout drops, and batch norm uses and records the batch's statistics.
  Train,
  Evaluate,
};

struct MultiheadOptions {
  bool causal = false;
  /// As for `attention`: it broadcasts to [batch, heads, queries, keys], and is
  /// added to the scores, or is true where a query may look.
  Tensor mask = {};
  /// The source of keys and values, if that is not the input.
  Tensor memory = {};
  bool bias = true;
};

/// A handle to the state of one pass through a network, at a prefix of names.
/// Copies share that state. Using a name twice shares its weights.
class GRAPHC_EXPORT Layers {
public:
  /// Makes f32 values of a shape from a key.
  using Initializer = std::function<Tensor(Tensor key, const Shape &shape)>;

  /// With a `precision` of F16 or BF16, products and convolutions take and give
  /// that type, while parameters and statistics stay f32.
  Layers(TrainingState state, Mode mode, DType precision = DType::F32);

  /// The state, with the layers' changes to it so far.
  const TrainingState &state() const;
  Mode mode() const;
  DType precision() const;

  /// The layers whose names start with `name` and a dot.
  Layers operator[](const std::string &name) const;
  Layers operator[](std::int64_t position) const;

  /// A parameter that exists already.
  Tensor parameter(const std::string &name) const;
  /// One that `Mode::Initialize` makes if it is missing.
  Tensor parameter(const std::string &name, const Shape &shape,
                   const Initializer &initializer) const;
  /// A new random key for each call, and for each step.
  Tensor key() const;
  /// `x` in the type of products.
  Tensor narrow(Tensor x) const;

  /// Maps the last axis to `features`.
  Tensor linear(const std::string &name, Tensor x, std::int64_t features,
                bool bias = true) const;
  /// `taps` has an entry for each spatial axis, or one for all.
  Tensor conv(const std::string &name, Tensor x, std::int64_t channels,
              const Shape &taps, const ConvOptions &options = {},
              bool bias = true) const;
  Tensor convTranspose(const std::string &name, Tensor x, std::int64_t channels,
                       const Shape &taps, const ConvOptions &options = {},
                       bool bias = true) const;
  /// Rows of a table of `count`. Indices are treated as by `take`.
  Tensor embedding(const std::string &name, Tensor indices, std::int64_t count,
                   std::int64_t features) const;
  /// Over every axis but the second.
  Tensor batchNorm(const std::string &name, Tensor x, double momentum = 0.1,
                   double epsilon = 1e-5) const;
  /// Over the last axis.
  Tensor layerNorm(const std::string &name, Tensor x,
                   double epsilon = 1e-5) const;
  /// Zeroes elements with that probability, and scales the others up.
  Tensor dropout(Tensor x, double probability) const;
  /// PyTorch's `MultiheadAttention`, on [batch, positions, features].
  Tensor attention(const std::string &name, Tensor x, std::int64_t heads,
                   const MultiheadOptions &options = {}) const;

private:
  struct Pass;
  [[gnu::visibility("hidden")]] Tensor
  buffer(const std::string &name, const Shape &shape, double initial) const;
  [[gnu::visibility("hidden")]] Tensor
  convolve(bool transposed, const std::string &name, Tensor x,
           std::int64_t channels, Shape taps, const ConvOptions &options,
           bool bias) const;

  std::shared_ptr<Pass> pass;
  std::string prefix;
};

} // namespace graphc

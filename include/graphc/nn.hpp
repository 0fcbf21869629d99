// The operations of neural networks. Images are [N, C, spatial...], with any
// number of spatial axes, as in PyTorch and ONNX.
#pragma once

#include "graphc/ops.hpp"

namespace graphc {

GRAPHC_EXPORT Tensor relu(Tensor x);
GRAPHC_EXPORT Tensor sigmoid(Tensor x);
GRAPHC_EXPORT Tensor softplus(Tensor x);
GRAPHC_EXPORT Tensor silu(Tensor x);
/// `approximate` selects the form with tanh.
GRAPHC_EXPORT Tensor gelu(Tensor x, bool approximate = false);
GRAPHC_EXPORT Tensor softmax(Tensor x, const Axes &axes = -1);
GRAPHC_EXPORT Tensor logSoftmax(Tensor x, const Axes &axes = -1);

/// Each list has an entry for each spatial axis, or one for all, or none for
/// the default. `padding` may also list all the low ends, then all the high.
struct ConvOptions {
  Shape stride = {}, padding = {}, dilation = {};
  std::int64_t groups = 1;
  /// Added to the high end of a transposed convolution's result.
  Shape outputPadding = {};
};

/// `weight` is [O, C / groups, taps...], and `bias` [O].
GRAPHC_EXPORT Tensor conv(Tensor x, Tensor weight, Tensor bias = {},
                          const ConvOptions &options = {});
/// `weight` is [C, O / groups, taps...], as in PyTorch and ONNX.
GRAPHC_EXPORT Tensor convTranspose(Tensor x, Tensor weight, Tensor bias = {},
                                   const ConvOptions &options = {});

/// The lists are as in `ConvOptions`, and the default stride is the window.
struct PoolOptions {
  Shape stride = {}, padding = {}, dilation = {};
  /// Whether an average counts the padding, as zeros.
  bool countPadding = true;
};

GRAPHC_EXPORT Tensor maxPool(Tensor x, const Shape &window,
                             const PoolOptions &options = {});
GRAPHC_EXPORT Tensor avgPool(Tensor x, const Shape &window,
                             const PoolOptions &options = {});

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

/// Resamples the last axes to `size`, as PyTorch's `interpolate` does.
GRAPHC_EXPORT Tensor resize(Tensor x, const Shape &size,
                            Interpolation mode = Interpolation::Linear,
                            bool alignCorners = false);

/// These two normalise over the last axes that `weight` has, or else the last.
GRAPHC_EXPORT Tensor layerNorm(Tensor x, Tensor weight = {}, Tensor bias = {},
                               double epsilon = 1e-5);
GRAPHC_EXPORT Tensor rmsNorm(Tensor x, Tensor weight = {},
                             double epsilon = 1e-5);
/// In these two, every tensor but `x` is [C].
GRAPHC_EXPORT Tensor groupNorm(Tensor x, std::int64_t groups,
                               Tensor weight = {}, Tensor bias = {},
                               double epsilon = 1e-5);
GRAPHC_EXPORT Tensor batchNorm(Tensor x, Tensor mean, Tensor variance,
                               Tensor weight = {}, Tensor bias = {},
                               double epsilon = 1e-5);

} // namespace graphc

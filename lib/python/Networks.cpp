// nn.hpp, attention.hpp, einsum.hpp and indexing.hpp.
#include "graphc/attention.hpp"
#include "graphc/einsum.hpp"
#include "graphc/indexing.hpp"
#include "lib/python/Binding.h"

namespace graphc::python {

GRAPHC_CHOICE(Interpolation, "nearest", "linear", "cubic");

namespace {

void defineActivations(nb::module_ &module) {
  define(module, "relu", &relu, "`maximum(x, 0)`.", "x"_a);
  define(module, "sigmoid", &sigmoid, "`1 / (1 + exp(-x))`.", "x"_a);
  define(module, "softplus", &softplus, "`log(1 + exp(x))`.", "x"_a);
  define(module, "silu", &silu, "`x * sigmoid(x)`.", "x"_a);
  define(module, "gelu", &gelu, "GELU; `approximate` is the form with tanh.",
         "x"_a, "approximate"_a = false);
  define(module, "softmax", &softmax, "Exponentials that sum to 1.", "x"_a,
         "axis"_a = -1);
  define(module, "log_softmax", &logSoftmax, "The logarithm of `softmax`.",
         "x"_a, "axis"_a = -1);
}

/// A window of one number is for every spatial axis, as in PyTorch.
Shape windowFor(const Tensor &x, Shape window) {
  if (window.size() == 1 && x.ndim() > 2)
    return Shape(x.ndim() - 2, window[0]);
  return window;
}

void defineWindows(nb::module_ &module) {
  auto bias = "bias"_a = none(), stride = "stride"_a = none(),
       padding = "padding"_a = none(), dilation = "dilation"_a = none();
  define(
      module, "conv",
      +[](Tensor x, Tensor weight, Tensor bias, Shape stride, Shape padding,
          Shape dilation, int64_t groups) {
        return conv(std::move(x), std::move(weight), std::move(bias),
                    {stride, padding, dilation, groups});
      },
      "Convolves `x` [N, C, spatial...] with `weight` [O, C / groups, "
      "taps...].\n\n`padding` may also list all the low ends, then the high.",
      "x"_a, "weight"_a, bias, stride, padding, dilation, "groups"_a = 1);
  define(
      module, "conv_transpose",
      +[](Tensor x, Tensor weight, Tensor bias, Shape stride, Shape padding,
          Shape dilation, int64_t groups, Shape outputPadding) {
        return convTranspose(
            std::move(x), std::move(weight), std::move(bias),
            {stride, padding, dilation, groups, outputPadding});
      },
      "A transposed convolution, with `weight` [C, O / groups, taps...].",
      "x"_a, "weight"_a, bias, stride, padding, dilation, "groups"_a = 1,
      "output_padding"_a = none());
  define(
      module, "max_pool",
      +[](Tensor x, Shape window, Shape stride, Shape padding, Shape dilation) {
        window = windowFor(x, window);
        return maxPool(std::move(x), window, {stride, padding, dilation});
      },
      "The greatest element of each window, which is also the default stride.",
      "x"_a, "window"_a, stride, padding, dilation);
  define(
      module, "avg_pool",
      +[](Tensor x, Shape window, Shape stride, Shape padding, Shape dilation,
          bool countPadding) {
        window = windowFor(x, window);
        return avgPool(std::move(x), window,
                       {stride, padding, dilation, countPadding});
      },
      "The mean of each window, which is also the default stride.", "x"_a,
      "window"_a, stride, padding, dilation, "count_padding"_a = true);
  define(module, "resize", &resize,
         "Resamples the last axes to `size`, as PyTorch's `interpolate` does.",
         "x"_a, "size"_a, "mode"_a = "linear", "align_corners"_a = false);
}

void defineNorms(nb::module_ &module) {
  auto weight = "weight"_a = none(), bias = "bias"_a = none();
  auto epsilon = "epsilon"_a = 1e-5;
  define(module, "layer_norm", &layerNorm,
         "Normalises the last axes that `weight` has, or else the last.", "x"_a,
         weight, bias, epsilon);
  define(module, "rms_norm", &rmsNorm,
         "Divides by the root mean square, over the axes of `layer_norm`.",
         "x"_a, weight, epsilon);
  define(module, "group_norm", &groupNorm,
         "Normalises groups of channels. `weight` and `bias` are [C].", "x"_a,
         "groups"_a, weight, bias, epsilon);
  define(module, "batch_norm", &batchNorm,
         "Normalises channels by given statistics. All but `x` are [C].", "x"_a,
         "mean"_a, "variance"_a, weight, bias, epsilon);
}

void defineSequences(nb::module_ &module) {
  define(
      module, "attention",
      +[](Tensor query, Tensor key, Tensor value, Tensor mask, bool causal,
          std::optional<double> scale) {
        return attention(std::move(query), std::move(key), std::move(value),
                         {std::move(mask), causal, scale});
      },
      "`softmax(scale * query @ key.T + mask) @ value` as one kernel.\n\n"
      "Each operand is [..., heads, length, size], and keys and values may "
      "have fewer heads. A bool mask says which keys a query sees. With "
      "`causal`, the last query belongs to the last key.",
      "query"_a, "key"_a, "value"_a, "mask"_a = none(), "causal"_a = false,
      "scale"_a = none());
  define(
      module, "rotary",
      +[](Tensor x, Tensor positions, double base, bool interleaved,
          std::optional<int64_t> size) {
        return rotary(std::move(x), std::move(positions),
                      {base, interleaved, size});
      },
      "Turns pairs among the first `size` elements of the last axis. They are "
      "`size / 2` apart, or neighbours if `interleaved`.",
      "x"_a, "positions"_a, "base"_a = RotaryOptions().base,
      "interleaved"_a = false, "size"_a = none());
  define(module, "_einsum", &einsum, "", "equation"_a, "operands"_a);
}

void defineChoosing(nb::module_ &module) {
  auto diagonal = "k"_a = 0;
  auto mode = "mode"_a = "replace";
  define(module, "tril", &tril,
         "Zeros above diagonal `k` of the last two axes.", "x"_a, diagonal);
  define(module, "triu", &triu,
         "Zeros below diagonal `k` of the last two axes.", "x"_a, diagonal);
  define(module, "one_hot", &oneHot,
         "A new last axis with a one at each label, by default float32.",
         "labels"_a, "classes"_a, "dtype"_a = none());
  define(
      module, "top_k",
      +[](Tensor x, int64_t k, int64_t axis, bool largest) {
        TopK top = topK(std::move(x), k, axis, largest);
        return std::pair(std::move(top.values), std::move(top.indices));
      },
      "The most extreme `k` values in order, and their int32 positions.", "x"_a,
      "k"_a, "axis"_a = -1, "largest"_a = true);
  define(module, "scatter_along_axis", &scatterAlongAxis,
         "A copy of `x` with `updates` where `take_along_axis` would read.",
         "x"_a, "indices"_a, "updates"_a, "axis"_a, mode);
  define(module, "take_at", &takeAt,
         "Gathers by the last axis of `coordinates`, which holds positions "
         "along the leading axes of `x`.",
         "x"_a, "coordinates"_a);
  define(module, "scatter_at", &scatterAt,
         "A copy of `x` with `updates` where `take_at` would read.", "x"_a,
         "coordinates"_a, "updates"_a, mode);
  define(
      module, "grid_sample",
      +[](Tensor x, Tensor grid, Interpolation mode, PadMode border,
          bool alignCorners) {
        return gridSample(std::move(x), std::move(grid),
                          {mode, border, alignCorners});
      },
      "Reads `x` at the points of `grid`, from -1 to 1, as PyTorch does.",
      "x"_a, "grid"_a, "mode"_a = "linear", "border"_a = "constant",
      "align_corners"_a = false);
}

} // namespace

void defineNetworks(nb::module_ &module) {
  defineSequences(module);
  defineChoosing(module);
  defineActivations(module);
  defineWindows(module);
  defineNorms(module);
}

} // namespace graphc::python

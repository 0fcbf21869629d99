// Normalisations.
#include "lib/onnx/Operators.h"
#include "lib/onnx/Window.h"

namespace graphc::onnx {
namespace {

double epsilonOf(Node &node) { return node.floatAttr("epsilon", 1e-5f); }

Tensor normalize(Node &node, const Tensor &x, ArrayRef<int64_t> axes,
                 bool rms = false) {
  return create<graph::NormalizeOp>(x, axes, llvm::APFloat(epsilonOf(node)),
                                    rms);
}

struct Moments {
  Moments(const Tensor &x, ArrayRef<int64_t> axes)
      : mean(reduce(ReduceKind::Mean, x, axes)), centred(x - mean),
        variance(reduce(ReduceKind::Mean, centred * centred, axes)) {}
  Tensor mean, centred, variance;
};

Tensor batchNormalization(Node &node) {
  // A vector is a batch with one channel.
  Tensor input = node.inputOfRank(0, 1, INT64_MAX);
  Tensor x = withTrailingAxes(input, 2 - input.rank());
  DType working = widen(x).dtype();
  // Opset 7 can also have statistics for each position.
  Dims shape = node.intAttr("spatial", 1) ? Dims{x.dim(1)}
                                          : join({x.dim(1)}, spatialExtents(x));
  auto parameter = [&](size_t index, const char *what) {
    return cast(withShape(node.input(index), shape, what), working);
  };
  Tensor mean = parameter(3, "the mean"),
         variance = parameter(4, "the variance");

  if (node.intAttr("training_mode", 0)) {
    Ints axes = axisRange(0, x.rank());
    axes.erase(axes.begin() + 1);
    Moments batch(widen(x), axes);
    double momentum = node.floatAttr("momentum", 0.9f);
    auto update = [&](size_t output, Tensor &statistic, const Tensor &current) {
      Tensor running = std::exchange(statistic, squeeze(current, axes));
      node.setOutput(output,
                     cast(running * momentum + statistic * (1 - momentum),
                          node.input(output + 2).dtype()));
    };
    update(1, mean, batch.mean);
    update(2, variance, batch.variance);
  }

  Tensor scale = parameter(1, "the scale") /
                 unary(UnaryKind::Sqrt, variance + epsilonOf(node));
  auto spread = [&](const Tensor &vector) {
    return withTrailingAxes(cast(vector, x.dtype()),
                            x.rank() - 1 - vector.rank());
  };
  // 16 bits could not hold `mean * scale`, or would round it by more than the
  // result. What they hold of the mean is therefore subtracted first.
  if (working != x.dtype()) {
    x = x - spread(mean);
    mean = mean - widen(cast(mean, x.dtype()));
  }
  Tensor shift = parameter(2, "the bias") - mean * scale;
  Tensor scaled = x * spread(scale);
  return reshape(scaled + spread(shift), input.shape());
}

Tensor scaleAndShiftChannels(Node &node, const Tensor &x) {
  Tensor scaled = x * perChannel(node.input(1), x, "the scale");
  return scaled + perChannel(node.input(2), x, "the bias");
}

Tensor instanceNormalization(Node &node) {
  Tensor x = node.imageInput(0);
  return scaleAndShiftChannels(node,
                               normalize(node, x, axisRange(2, x.rank())));
}

Tensor groupNormalization(Node &node) {
  Tensor x = node.inputOfRank(0, 2, INT64_MAX);
  int64_t groups = node.countAttr("num_groups");
  Tensor grouped = splitAxis(x, 1, {groups, floorDiv(x.dim(1), groups)});
  grouped = normalize(node, grouped, axisRange(2, grouped.rank()));
  // The parameters were one for each group until opset 21.
  if (node.opset() < 21 && node.inputOfRank(1, 1).dim(0) == Dim(groups))
    return reshape(scaleAndShiftChannels(node, grouped), x.shape());
  return scaleAndShiftChannels(node, reshape(grouped, x.shape()));
}

Ints trailingAxes(Node &node) {
  Tensor x = node.input(0);
  return axisRange(x.axis(node.intAttr("axis", -1)), x.rank());
}

Tensor scaleByInput(Node &node, const Tensor &x) {
  Tensor scale = node.input(1);
  return cast(x, scale.dtype()) * broadcastTo(scale, x.shape());
}

Tensor layerNormalization(Node &node) {
  Tensor x = node.input(0);
  Ints axes = trailingAxes(node);
  if (node.wantsOutput(1) || node.wantsOutput(2)) {
    Moments moments(cast(x, node.typeAttr("stash_type", DType::F32)), axes);
    node.setOutput(1, moments.mean);
    node.setOutput(2,
                   unary(UnaryKind::Rsqrt, moments.variance + epsilonOf(node)));
  }
  Tensor y = scaleByInput(node, normalize(node, x, axes));
  return node.hasInput(2) ? y + broadcastTo(node.input(2), y.shape()) : y;
}

Tensor rmsNormalization(Node &node) {
  return scaleByInput(node,
                      normalize(node, node.input(0), trailingAxes(node), true));
}

/// The inputs are x, skip, the scale, without `rms` a shift, and a bias for x.
template <bool rms>
Tensor skipLayerNormalization(Node &node) {
  Tensor x = node.input(0) + node.input(1);
  if (Tensor bias = node.optionalInput(rms ? 3 : 4))
    x = x + bias;
  node.setOutput(3, x);
  llvm::APFloat epsilon(node.floatAttr("epsilon", 1e-12f));
  Tensor y = create<graph::NormalizeOp>(x, Ints{x.axis(-1)}, epsilon, rms) *
             node.input(2);
  return !rms && node.hasInput(3) ? y + node.input(3) : y;
}

Tensor meanVarianceNormalization(Node &node) {
  Tensor x = node.input(0);
  Moments moments(widen(x),
                  node.hasAttr("axes") ? node.intsAttr("axes") : Ints{0, 2, 3});
  return cast(moments.centred /
                  (unary(UnaryKind::Sqrt, moments.variance) + 1e-9),
              x.dtype());
}

Tensor lpNormalization(Node &node) {
  Tensor x = widen(node.input(0));
  int64_t p = node.intAttr("p", 2), axis = node.intAttr("axis", -1);
  if (p != 1 && p != 2)
    refuse("p is {}, but must be 1 or 2", p);
  Tensor norm =
      p == 1 ? reduce(ReduceKind::Sum, unary(UnaryKind::Abs, x), {axis})
             : unary(UnaryKind::Sqrt, reduce(ReduceKind::Sum, x * x, {axis}));
  return cast(where(equal(norm, 0), 0, x / norm), node.input(0).dtype());
}

Tensor localResponseNormalization(Node &node) {
  Tensor x = widen(node.imageInput(0));
  int64_t size = node.countAttr("size");
  Ints ones(x.rank(), 1), taps = ones;
  Dims low(x.rank(), 0), high = low;
  taps[1] = size;
  low[1] = (size - 1) / 2;
  high[1] = size / 2;
  Tensor sums = createOfKind<graph::PoolOp>(graph::PoolKind::Sum, x * x, taps,
                                            ones, ones, low, high, x.shape());
  Tensor base = sums * (node.floatAttr("alpha", 1e-4f) / size) +
                node.floatAttr("bias", 1);
  return cast(x / binary(BinaryKind::Pow, base, node.floatAttr("beta", 0.75f)),
              node.input(0).dtype());
}

} // namespace

Operators normalizationOperators() {
  return {
      {"BatchNormalization", batchNormalization, "Training mode from opset 14"},
      {"GroupNormalization", groupNormalization},
      {"InstanceNormalization", instanceNormalization},
      {"LRN", localResponseNormalization},
      {"LayerNormalization", layerNormalization},
      {"LpNormalization", lpNormalization},
      {"MeanVarianceNormalization", meanVarianceNormalization},
      {"RMSNormalization", rmsNormalization},
      {"SimplifiedLayerNormalization", rmsNormalization,
       "onnxruntime's name for RMSNormalization; one output"},
      {"com.microsoft.SkipLayerNormalization", skipLayerNormalization<false>,
       "No mean or deviation output"},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       skipLayerNormalization<true>, "No mean or deviation output"},
  };
}

} // namespace graphc::onnx

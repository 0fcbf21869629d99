// layers.hpp and losses.hpp.
#include "graphc/layers.hpp"
#include "graphc/losses.hpp"
#include "lib/python/State.h"

namespace graphc::python {

GRAPHC_CHOICE(Mode, "initialize", "train", "evaluate");
GRAPHC_CHOICE(Reduction, "mean", "sum", "keep");

namespace {

void definePass(nb::class_<Layers> &type) {
  type.def(
          "__init__",
          [](Layers *self, Given<TrainingState> state, Given<Mode> mode,
             Given<DType> precision) {
            static const Signature signature{"Layers",
                                             {"state", "mode", "precision"}};
            new (self) Layers(callWith(
                signature,
                +[](TrainingState state, Mode mode, DType precision) {
                  return Layers(std::move(state), mode, precision);
                },
                state, mode, precision));
          },
          "state"_a, "mode"_a, "precision"_a = none(),
          "With a `precision` of 16 bits, products take and give that type, "
          "while parameters and statistics stay float32.")
      .def_prop_ro(
          "state", [](const Layers &self) { return self.state(); },
          "A copy of the state, with the layers' changes to it so far.")
      .def_prop_ro(
          "mode",
          [](const Layers &self) {
            return Convert<Mode>::kNames[size_t(self.mode())];
          },
          "'initialize', 'train' or 'evaluate'.")
      .def_prop_ro(
          "precision",
          [](const Layers &self) { return toPython(self.precision()); },
          nb::sig("def precision(self) -> graphc._dtypes.DType"),
          "The type of products.")
      .def(
          "__getitem__",
          [](const Layers &self, const std::string &name) {
            return self[name];
          },
          "name"_a, "The layers whose names start with this one and a dot.")
      .def(
          "__getitem__",
          [](const Layers &self, int64_t position) { return self[position]; },
          "position"_a);
  // Python would otherwise iterate by `__getitem__`, without an end.
  type.attr("__iter__") = none();
  define(
      type, "parameter",
      +[](Layers self, std::string name, std::optional<Shape> shape,
          std::optional<Callback> initializer) {
        if (shape.has_value() != initializer.has_value())
          throw Error("parameter: give a shape and an initializer, or neither");
        if (!shape)
          return self.parameter(name);
        return self.parameter(name, *shape, [&](Tensor key, const Shape &size) {
          return initializer->call<Tensor>(std::move(key), size);
        });
      },
      "A parameter. If it is missing, the mode 'initialize' makes it by "
      "`initializer(key, shape)`.",
      "name"_a, "shape"_a = none(), "initializer"_a = none());
  define(
      type, "key", +[](Layers self) { return self.key(); },
      "A new random key for each call, and for each step.");
  define(
      type, "narrow",
      +[](Layers self, Tensor x) { return self.narrow(std::move(x)); },
      "`x` in the type of products.", "x"_a);
}

void defineWeightedLayers(nb::class_<Layers> &type) {
  auto bias = "bias"_a = true;
  auto epsilon = "epsilon"_a = 1e-5;
  auto stride = "stride"_a = none(), padding = "padding"_a = none(),
       dilation = "dilation"_a = none();
  define(type, "linear", &Method<&Layers::linear>::call,
         "Maps the last axis to `features`.", "name"_a, "x"_a, "features"_a,
         bias);
  define(
      type, "conv",
      +[](Layers self, std::string name, Tensor x, int64_t channels, Shape taps,
          Shape stride, Shape padding, Shape dilation, int64_t groups,
          bool bias) {
        return self.conv(name, std::move(x), channels, taps,
                         {stride, padding, dilation, groups}, bias);
      },
      "A convolution to `channels`.", "name"_a, "x"_a, "channels"_a, "taps"_a,
      stride, padding, dilation, "groups"_a = 1, bias);
  define(
      type, "conv_transpose",
      +[](Layers self, std::string name, Tensor x, int64_t channels, Shape taps,
          Shape stride, Shape padding, Shape dilation, int64_t groups,
          Shape outputPadding, bool bias) {
        return self.convTranspose(
            name, std::move(x), channels, taps,
            {stride, padding, dilation, groups, outputPadding}, bias);
      },
      "A transposed convolution to `channels`.", "name"_a, "x"_a, "channels"_a,
      "taps"_a, stride, padding, dilation, "groups"_a = 1,
      "output_padding"_a = none(), bias);
  define(type, "embedding", &Method<&Layers::embedding>::call,
         "Rows of a table of `count`.", "name"_a, "indices"_a, "count"_a,
         "features"_a);
  define(type, "batch_norm", &Method<&Layers::batchNorm>::call,
         "Over every axis but the second.", "name"_a, "x"_a, "momentum"_a = 0.1,
         epsilon);
  define(type, "layer_norm", &Method<&Layers::layerNorm>::call,
         "Over the last axis.", "name"_a, "x"_a, epsilon);
  define(type, "dropout", &Method<&Layers::dropout>::call,
         "In training, zeroes elements and scales the others up.", "x"_a,
         "probability"_a);
  define(
      type, "attention",
      +[](Layers self, std::string name, Tensor x, int64_t heads, bool causal,
          Tensor mask, Tensor memory, bool bias) {
        return self.attention(
            name, std::move(x), heads,
            {causal, std::move(mask), std::move(memory), bias});
      },
      "PyTorch's `MultiheadAttention`, on [batch, positions, features]. A bool "
      "mask is true where a query may look.",
      "name"_a, "x"_a, "heads"_a, "causal"_a = false, "mask"_a = none(),
      "memory"_a = none(), bias);
}

void defineLosses(nb::module_ &module) {
  auto reduction = "reduction"_a = "mean";
  define(
      module, "cross_entropy",
      +[](Tensor logits, Tensor labels, double smoothing, int64_t ignored,
          Reduction reduction, int64_t axis) {
        return crossEntropy(std::move(logits), std::move(labels),
                            {smoothing, ignored, reduction, axis});
      },
      "Against integer labels, with the classes along `axis`.", "logits"_a,
      "labels"_a, "label_smoothing"_a = 0.0,
      "ignore_index"_a = CrossEntropyOptions().ignoreIndex, reduction,
      "axis"_a = 1);
  define(module, "bce_with_logits", &bceWithLogits,
         "Binary cross-entropy of `sigmoid(logits)`.", "logits"_a, "target"_a,
         reduction);
  define(module, "mse_loss", &mseLoss, "The squared error.", "prediction"_a,
         "target"_a, reduction);
  define(module, "l1_loss", &l1Loss, "The absolute error.", "prediction"_a,
         "target"_a, reduction);
  define(module, "huber_loss", &huberLoss,
         "Half the squared error up to `delta`, and linear beyond it.",
         "prediction"_a, "target"_a, "delta"_a = 1.0, reduction);
}

} // namespace

void defineLayers(nb::module_ &module) {
  nb::class_<Layers> type(
      module, "Layers",
      "One pass through a network, at a prefix of names.\n\nA network is a "
      "function that names each layer where it uses it. Names, layouts and "
      "initial values are PyTorch's, and using a name twice shares weights.");
  definePass(type);
  defineWeightedLayers(type);
  defineLosses(module);
}

} // namespace graphc::python

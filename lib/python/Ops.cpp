// ops.hpp and quantize.hpp.
#include "graphc/quantize.hpp"
#include "lib/python/Binding.h"

namespace graphc::python {
namespace {

template <typename... Parameters>
struct Entry {
  const char *name;
  Tensor (*function)(Parameters...);
  const char *doc;
};

const Entry<Tensor> kUnary[] = {
    {"abs", abs, "The magnitude."},
    {"sign", sign, "-1, 0 or 1."},
    {"square", square, "`x * x`."},
    {"floor", floor, "Rounds down."},
    {"ceil", ceil, "Rounds up."},
    {"round", round, "Rounds to the nearest integer, and halves to even."},
    {"trunc", trunc, "Rounds towards zero."},
    {"sqrt", sqrt, "The square root."},
    {"rsqrt", rsqrt, "`1 / sqrt(x)`."},
    {"exp", exp, "The exponential."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near zero."},
    {"log", log, "The natural logarithm."},
    {"log1p", log1p, "`log(1 + x)`, accurate near zero."},
    {"sin", sin, "The sine, of radians."},
    {"cos", cos, "The cosine, of radians."},
    {"tan", tan, "The tangent, of radians."},
    {"asin", asin, "The inverse sine."},
    {"acos", acos, "The inverse cosine."},
    {"atan", atan, "The inverse tangent."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"acosh", acosh, "The inverse hyperbolic cosine."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"erf", erf, "The error function."},
    {"isnan", isnan, "Whether each element is NaN."},
    {"isinf", isinf, "Whether each element is an infinity."},
    {"isfinite", isfinite, "Whether each is neither NaN nor an infinity."},
    {"logical_not", operator!, "Whether each element is zero."}};

const Entry<Tensor, Tensor> kBinary[] = {
    {"floor_divide", floorDivide, "`a // b`."},
    {"pow", pow, "`a ** b`."},
    {"minimum", minimum, "The lesser of each pair. NaN propagates."},
    {"maximum", maximum, "The greater of each pair. NaN propagates."},
    {"matmul", matmul, "`a @ b`. Leading axes broadcast."}};

const Entry<Tensor, const Axes &, bool> kReductions[] = {
    {"sum", sum, "The sum. Integers but uint64 give int64, and bool int32."},
    {"prod", prod,
     "The product. Integers but uint64 give int64, and bool int32."},
    {"mean", mean, "The mean. Integers give float32."},
    {"min", min, "The least element. NaN propagates."},
    {"max", max, "The greatest element. NaN propagates."},
    {"all", all, "Whether no element is zero."},
    {"any", any, "Whether some element is not zero."}};

/// As a function whose first parameter is `x`, and as a method.
template <typename Function, typename... Extra>
void defineBoth(nb::module_ &module, nb::class_<Tensor> &type, const char *name,
                Function function, const char *doc, const Extra &...extra) {
  define(module, name, function, doc, "x"_a, extra...);
  define(type, name, function, doc, extra...);
}

void defineElementwise(nb::module_ &module, nb::class_<Tensor> &type) {
  for (auto [name, function, doc] : kUnary)
    define(module, name, function, doc, "x"_a);
  for (auto [name, function, doc] : kBinary)
    define(module, name, function, doc, "a"_a, "b"_a);
  defineBoth(module, type, "astype", &astype,
             "Converts. To an integer, a float is truncated and saturates.",
             "dtype"_a);
  define(module, "bitcast", &bitcast,
         "The same bits as another type of equal width.", "x"_a, "dtype"_a);
  define(module, "where", &where, "`a` where the condition holds, else `b`.",
         "condition"_a, "a"_a, "b"_a);
  define(
      module, "clip",
      +[](Tensor x, Tensor low, Tensor high) {
        if (low.isDefined() && high.isDefined())
          return clip(std::move(x), std::move(low), std::move(high));
        if (low.isDefined())
          return maximum(std::move(x), std::move(low));
        return high.isDefined() ? minimum(std::move(x), std::move(high)) : x;
      },
      "Brings each element within the bounds.", "x"_a, "min"_a = none(),
      "max"_a = none());
}

void defineViews(nb::module_ &module, nb::class_<Tensor> &type) {
  auto everyAxis = "axis"_a = none();
  define(module, "reshape", &reshape,
         "The same elements in another shape. One extent may be -1.", "x"_a,
         "shape"_a);
  delegate(type, "reshape", "graphc._shapes", "reshape_method",
           "(self, *shape: graphc._types.ShapeLike) -> Tensor",
           "The same elements in another shape. One extent may be -1.");
  define(module, "transpose", &transpose,
         "Axis `i` of the result is `axes[i]`. By default they are reversed.",
         "x"_a, "axes"_a = none());
  delegate(type, "transpose", "graphc._shapes", "transpose_method",
           "(self, *axes: graphc._types.ShapeLike) -> Tensor",
           "Reorders the axes, or by default reverses them.");
  defineBoth(module, type, "flatten", &flatten,
             "Merges the axes from `first` to `last`.", "first"_a = 0,
             "last"_a = -1);
  defineBoth(module, type, "squeeze", &squeeze,
             "Drops axes of extent 1, by default all.", everyAxis);
  define(module, "flip", &flip, "Reverses axes, by default all.", "x"_a,
         everyAxis);
  define(module, "expand_dims", &expandDims, "Inserts an axis of extent 1.",
         "x"_a, "axis"_a);
  for (const char *name : {"swap_axes", "swapaxes"})
    defineBoth(module, type, name, &swapAxes, "Exchanges two axes.", "axis1"_a,
               "axis2"_a);
  define(module, "broadcast_to", &broadcastTo, "Repeats axes of extent 1.",
         "x"_a, "shape"_a);
}

void defineParts(nb::module_ &module) {
  using Slices = const std::vector<Slice> &;
  define(module, "_slice", static_cast<Tensor (*)(Tensor, Slices)>(slice), "",
         "x"_a, "slices"_a);
  define(module, "slice_update",
         static_cast<Tensor (*)(Tensor, Slices, Tensor)>(sliceUpdate),
         "A copy of `x` with `update` in a slice of its leading axes.", "x"_a,
         "slices"_a, "update"_a);
  define(module, "_split", &split, "", "x"_a, "parts"_a, "axis"_a);
  define(module, "concatenate", &concatenate, "Joins tensors along an axis.",
         "tensors"_a, "axis"_a = 0);
  define(module, "stack", &stack, "Joins tensors along a new axis.",
         "tensors"_a, "axis"_a = 0);
  define(module, "_pad", &pad, "", "x"_a, "before"_a, "after"_a, "mode"_a,
         "value"_a);
  define(
      module, "take",
      +[](Tensor x, Tensor indices, std::optional<int64_t> axis) {
        return take(axis ? std::move(x) : flatten(std::move(x)),
                    std::move(indices), axis.value_or(0));
      },
      "Gathers along an axis, or from the flattened tensor. An index "
      "out of range is clamped.",
      "x"_a, "indices"_a, "axis"_a = none());
  define(module, "take_along_axis", &takeAlongAxis,
         "Gathers by indices of the same rank, such as those of `argsort`.",
         "x"_a, "indices"_a, "axis"_a = -1);
  define(module, "scatter", &scatter,
         "A copy of `x` with `updates` where `take` would read along `axis`. "
         "An index out of range is dropped.",
         "x"_a, "indices"_a, "updates"_a, "axis"_a, "mode"_a = "replace");
}

template <Tensor (*Scan)(Tensor, int64_t)>
Tensor scanOrFlatten(Tensor x, std::optional<int64_t> axis) {
  return axis ? Scan(std::move(x), *axis) : Scan(flatten(std::move(x)), 0);
}

void defineReductions(nb::module_ &module, nb::class_<Tensor> &type) {
  auto everyAxis = "axis"_a = none();
  auto keepDims = "keepdims"_a = false;
  for (auto [name, function, doc] : kReductions)
    defineBoth(module, type, name, function, doc, everyAxis, nb::kw_only(),
               keepDims);
  defineBoth(module, type, "var", &var,
             "The variance. The divisor is the count less `ddof`.", everyAxis,
             nb::kw_only(), keepDims, "ddof"_a = 0);
  defineBoth(module, type, "argmin", &argmin,
             "The first position of the least element, as int64.", everyAxis,
             nb::kw_only(), keepDims);
  defineBoth(module, type, "argmax", &argmax,
             "The first position of the greatest element, as int64.", everyAxis,
             nb::kw_only(), keepDims);
  define(module, "cumsum", &scanOrFlatten<cumsum>,
         "Running sums: without an axis, of the flattened tensor.", "x"_a,
         everyAxis);
  define(module, "cumprod", &scanOrFlatten<cumprod>,
         "Running products: without an axis, of the flattened tensor.", "x"_a,
         everyAxis);
  define(module, "sort", &sort, "Sorts, with NaN last.", "x"_a, "axis"_a = -1,
         nb::kw_only(), "descending"_a = false);
  define(module, "argsort", &argsort,
         "The int32 positions of a stable sort, with NaN last.", "x"_a,
         "axis"_a = -1, nb::kw_only(), "descending"_a = false);
}

template <typename Part>
Part dequantizeParts(std::map<std::string, Part> parts, Shape shape, int bits,
                     int64_t blockAxis, int64_t blockSize) {
  return dequantize(Quantized<Part>{parts["codes"], parts["scales"],
                                    parts["zero_points"], std::move(shape),
                                    bits, blockAxis, blockSize});
}

void defineQuantized(nb::module_ &module) {
  define(
      module, "_quantize",
      +[](Tensor x, int bits, std::optional<int64_t> axis, int64_t blockSize) {
        QuantizedTensor packed =
            quantize(std::move(x), {bits, axis, blockSize});
        Shape layout = packed.shape;
        layout.insert(layout.begin(), {packed.blockAxis, packed.blockSize});
        return std::pair(
            std::vector{packed.codes, packed.scales, packed.zeroPoints},
            layout);
      },
      "", "x"_a, "bits"_a, "axis"_a.none(), "block_size"_a);
  auto defineFor = [&](const char *name, auto function) {
    define(module, name, function, "", "parts"_a, "shape"_a, "bits"_a,
           "block_axis"_a, "block_size"_a);
  };
  defineFor("_dequantize", &dequantizeParts<Tensor>);
  defineFor("_dequantize_arrays", &dequantizeParts<Array>);
}

} // namespace

void defineOps(nb::module_ &module, nb::class_<Tensor> &type) {
  defineElementwise(module, type);
  defineViews(module, type);
  defineParts(module);
  defineQuantized(module);
  defineReductions(module, type);
}

} // namespace graphc::python

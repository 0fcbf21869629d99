// Operations on the spatial axes of images: convolutions, pools and resizing.
#include "graphc/nn.hpp"
#include "lib/jit/Operands.h"

using namespace graphc::trace;

namespace graphc {
namespace {

/// How a window moves, with an entry for each spatial axis.
struct Sliding {
  Sliding(const char *name, const Shape &image, const Shape &stride,
          const Shape &padding, const Shape &dilation);

  /// Takes one entry for each axis, one for all, or none for `missing`.
  Words expand(const char *what, llvm::ArrayRef<int64_t> given, int64_t missing,
               int64_t least) const;
  int64_t span(size_t axis, int64_t taps) const {
    return (taps - 1) * dilations[axis] + 1;
  }
  /// The positions that a window of `taps` takes along an axis.
  int64_t positions(size_t axis, int64_t taps) const;

  const char *name;
  Shape image;
  Words strides, dilations, low, high;
};

Sliding::Sliding(const char *name, const Shape &image, const Shape &stride,
                 const Shape &padding, const Shape &dilation)
    : name(name), image(image) {
  if (image.size() < 3)
    fail("{}: the input must be [N, C, spatial...], not {}", name,
         quote(image));
  size_t rank = image.size() - 2;
  strides = expand("stride", stride, 1, 1);
  dilations = expand("dilation", dilation, 1, 1);
  llvm::ArrayRef all(padding);
  size_t half = all.size() == 2 * rank ? rank : 0;
  low = expand("padding", all.drop_back(half), 0, 0);
  high = expand("padding", all.drop_front(half), 0, 0);
}

Words Sliding::expand(const char *what, llvm::ArrayRef<int64_t> given,
                      int64_t missing, int64_t least) const {
  size_t rank = image.size() - 2;
  if (given.size() > 1 && given.size() != rank)
    fail("{}: the {} {} does not suit the {} spatial axes of {}", name, what,
         quote(given), rank, quote(image));
  for (int64_t value : given)
    if (value < least || value > INT32_MAX)
      fail("{}: the {} {} must be from {} to 2^31 - 1", name, what,
           quote(given), least);
  return given.size() == rank ? Words(given)
                              : Words(rank, given.empty() ? missing : given[0]);
}

int64_t Sliding::positions(size_t axis, int64_t taps) const {
  int64_t padded = image[axis + 2] + low[axis] + high[axis];
  if (padded < span(axis, taps))
    fail("{}: along axis {} the window spans {}, but {} with its padding only "
         "{}",
         name, axis + 2, span(axis, taps), quote(image), padded);
  return (padded - span(axis, taps)) / strides[axis] + 1;
}

/// [C, O / groups, taps...] as [O, C / groups, taps...].
Tensor swapChannels(Tensor weight, int64_t groups) {
  Shape grouped = weight.shape(), swapped = grouped;
  grouped[0] /= groups;
  swapped[0] = grouped[1] * groups;
  swapped[1] = grouped[0];
  grouped.insert(grouped.begin(), groups);
  return reshape(swapAxes(reshape(std::move(weight), grouped), 1, 2), swapped);
}

void checkFilter(const char *name, bool transposed, const Shape &image,
                 const Shape &filter, int64_t groups) {
  auto refuse = [&](const std::string &reason) {
    fail("{}: cannot convolve {} with the weight {}: {}", name, quote(image),
         quote(filter), reason);
  };
  if (filter.size() != image.size())
    refuse("they must have the same number of axes");
  if (llvm::is_contained(llvm::drop_begin(filter, 2), 0))
    refuse("the weight has no taps");
  if (groups < 1 || groups > INT32_MAX || filter[0] % groups != 0)
    refuse(fmt::format("{} channels cannot form {} groups", filter[0], groups));
  if (int64_t needed = transposed ? filter[0] : filter[1] * groups;
      image[1] != needed)
    refuse(fmt::format("the input has {} channels, but {} are needed", image[1],
                       needed));
}

Tensor convolve(const char *name, Op op, Tensor x, Tensor weight, Tensor bias,
                const ConvOptions &options) {
  bool transposed = op == Op::ConvTranspose;
  Sliding sliding(name, x.shape(), options.stride, options.padding,
                  options.dilation);
  checkFilter(name, transposed, x.shape(), weight.shape(), options.groups);
  if (transposed)
    weight = swapChannels(std::move(weight), options.groups);
  else if (!options.outputPadding.empty())
    fail("{}: only convTranspose takes an output padding", name);

  Words extra = sliding.expand("output padding", options.outputPadding, 0, 0);
  Shape shape{x.shape(0), weight.shape(0)};
  for (auto [axis, taps] :
       llvm::enumerate(llvm::drop_begin(weight.shape(), 2))) {
    sliding.high[axis] -= extra[axis];
    shape.push_back(transposed
                        ? (x.shape()[axis + 2] - 1) * sliding.strides[axis] +
                              sliding.span(axis, taps) - sliding.low[axis] -
                              sliding.high[axis]
                        : sliding.positions(axis, taps));
  }
  if (bias.isDefined() && bias.shape() != Shape{shape[1]})
    fail("{}: the result has {} channels, but the bias has the shape {}", name,
         shape[1], quote(bias.shape()));

  Words attributes;
  for (const Words &list :
       {sliding.strides, sliding.dilations, sliding.low, sliding.high})
    attributes.append(list);
  attributes.push_back(options.groups);
  DType dtype = promote(x, weight);
  if (dtype == DType::Bool)
    dtype = DType::I32;
  Tensor result = make(name, {op, 0, dtype, shape, attributes},
                       convert(name, std::move(x), dtype),
                       convert(name, std::move(weight), dtype));
  if (!bias.isDefined())
    return result;
  Shape channels(shape.size() - 1, 1);
  channels[0] = shape[1];
  return std::move(result) + reshape(std::move(bias), channels);
}

Tensor pool(const char *name, graph::PoolKind kind, Tensor x,
            const Shape &window, const PoolOptions &options) {
  if (window.empty())
    fail("{}: the window has no extents", name);
  Sliding sliding(name, x.shape(), options.stride, options.padding,
                  options.dilation);
  Words taps = sliding.expand("window", window, 1, 1);
  if (options.stride.empty())
    sliding.strides = taps;
  Shape shape{x.shape(0), x.shape(1)};
  for (auto [axis, count] : llvm::enumerate(taps))
    shape.push_back(sliding.positions(axis, count));

  // The op's lists cover the batch and the channels too.
  Words attributes;
  auto append = [&](const Words &list, int64_t neutral) {
    attributes.append(2, neutral);
    attributes.append(list);
  };
  append(taps, 1);
  append(sliding.strides, 1);
  append(sliding.dilations, 1);
  append(sliding.low, 0);
  append(sliding.high, 0);
  return make(name, {Op::Pool, uint8_t(kind), x.dtype(), shape, attributes},
              std::move(x));
}

} // namespace

Tensor conv(Tensor x, Tensor weight, Tensor bias, const ConvOptions &options) {
  return convolve("conv", Op::Conv, std::move(x), std::move(weight),
                  std::move(bias), options);
}

Tensor convTranspose(Tensor x, Tensor weight, Tensor bias,
                     const ConvOptions &options) {
  return convolve("convTranspose", Op::ConvTranspose, std::move(x),
                  std::move(weight), std::move(bias), options);
}

Tensor maxPool(Tensor x, const Shape &window, const PoolOptions &options) {
  return pool("maxPool", graph::PoolKind::Max, std::move(x), window, options);
}

Tensor avgPool(Tensor x, const Shape &window, const PoolOptions &options) {
  return pool("avgPool",
              options.countPadding ? graph::PoolKind::MeanWithPads
                                   : graph::PoolKind::Mean,
              toFloat("avgPool", std::move(x)), window, options);
}

Tensor resize(Tensor x, const Shape &size, Interpolation mode,
              bool alignCorners) {
  using graph::ResizeGrid;
  using graph::ResizeMode;
  constexpr const char *name = "resize";
  checkShape(name, size);
  if (std::ssize(size) > x.ndim())
    fail("{}: the size {} has more axes than {}", name, quote(size),
         quote(x.shape()));
  bool isNearest = mode == Interpolation::Nearest;
  ResizeMode kind = isNearest                       ? ResizeMode::Floor
                    : mode == Interpolation::Linear ? ResizeMode::Linear
                                                    : ResizeMode::Cubic;
  if (isNearest && alignCorners)
    fail("{}: only linear and cubic interpolation align corners", name);
  ResizeGrid grid = isNearest      ? ResizeGrid::Asymmetric
                    : alignCorners ? ResizeGrid::AlignCorners
                                   : ResizeGrid::HalfPixel;
  Tensor result = isNearest ? std::move(x) : toFloat(name, std::move(x));
  int64_t axis = result.ndim() - std::ssize(size);
  for (int64_t extent : size) {
    Shape shape = result.shape();
    if (std::exchange(shape[axis], extent) == 0 && extent > 0)
      fail("{}: axis {} of {} is empty", name, axis, quote(result.shape()));
    result = make(name,
                  {Op::Resize,
                   uint8_t(kind),
                   result.dtype(),
                   shape,
                   {axis++, int64_t(grid)},
                   {extent}},
                  std::move(result));
  }
  return result;
}

} // namespace graphc

// Operations that rearrange, cut and join tensors.
#include "lib/jit/Operands.h"

#include <numeric>

using namespace graphc::trace;

namespace graphc {
namespace {

Tensor view(const char *name, Tensor x, Shape shape) {
  return make(
      name,
      {Op::Reshape, 0, x.dtype(), shape, {}, Words(shape.begin(), shape.end())},
      std::move(x));
}

/// A slice with every axis spelled out.
struct Window {
  Window(const char *name, const Shape &shape, llvm::ArrayRef<Slice> slices);

  Words starts, steps;
  Shape sizes;
};

Window::Window(const char *name, const Shape &shape,
               llvm::ArrayRef<Slice> slices) {
  if (slices.size() > shape.size())
    fail("{}: there are {} slices for the shape {}", name, slices.size(),
         quote(shape));
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    Slice slice = axis < slices.size() ? slices[axis] : Slice();
    if (slice.step == 0)
      fail("{}: the step on axis {} of {} is 0", name, axis, quote(shape));
    // No axis is longer, and kernels index with 32 bits.
    int64_t step = std::clamp<int64_t>(slice.step, -INT32_MAX, INT32_MAX);
    int64_t low = step > 0 ? 0 : -1, high = extent + low;
    auto resolve = [&](std::optional<int64_t> end, int64_t missing) {
      return end ? std::clamp(*end < 0 ? *end + extent : *end, low, high)
                 : missing;
    };
    int64_t start = resolve(slice.start, step > 0 ? low : high);
    int64_t stop = resolve(slice.stop, step > 0 ? high : low);
    int64_t size = std::max<int64_t>(
        (stop - start + step - (step > 0 ? 1 : -1)) / step, 0);
    starts.push_back(size > 0 ? start : 0);
    steps.push_back(step);
    sizes.push_back(size);
  }
}

Tensor cut(const char *name, Tensor x, llvm::ArrayRef<Slice> slices) {
  Window window(name, x.shape(), slices);
  Words extents = window.starts;
  llvm::append_range(extents, window.sizes);
  return make(name,
              {Op::Slice, 0, x.dtype(), window.sizes, window.steps, extents},
              std::move(x));
}

Tensor cutAxis(const char *name, Tensor x, int64_t axis, Slice slice) {
  std::vector<Slice> slices(axis);
  slices.push_back(slice);
  return cut(name, std::move(x), slices);
}

/// Puts `step` - 1 zeros between the positions of an axis.
Tensor dilate(Tensor x, int64_t axis, int64_t step) {
  Shape shape = x.shape(), none(shape.size() + 1), after = none;
  int64_t length = (shape[axis] - 1) * step + 1;
  after[axis + 1] = step - 1;
  shape[axis] *= step;
  x = reshape(pad(expandDims(std::move(x), axis + 1), none, after), shape);
  return cutAxis("sliceUpdate", std::move(x), axis, {0, length});
}

/// Zeros of `shape`, with `part` in the window, which is not empty.
Tensor embed(Tensor part, const Window &window, const Shape &shape) {
  Shape before, after;
  for (auto [axis, extent, start, step] :
       llvm::enumerate(shape, window.starts, window.steps)) {
    if (step < 0)
      part = flip(std::move(part), int64_t(axis));
    if (std::abs(step) > 1 && window.sizes[axis] > 1)
      part = dilate(std::move(part), int64_t(axis), std::abs(step));
    int64_t length = part.shape()[axis];
    before.push_back(step > 0 ? start : start - length + 1);
    after.push_back(extent - before.back() - length);
  }
  Tensor zero = literal(0, part.dtype());
  return pad(std::move(part), before, after, PadMode::Constant, zero);
}

Shape takenShape(const Tensor &x, const Tensor &indices, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(),
               indices.shape().end());
  return shape;
}

} // namespace

Tensor reshape(Tensor x, Shape shape) {
  Shape given = shape;
  auto open = std::ranges::find(shape, -1);
  if (open != shape.end())
    *open = 1;
  bool isValid =
      llvm::all_of(shape, [](int64_t extent) { return extent >= 0; });
  int64_t count = isValid ? checkShape("reshape", shape) : 0;
  if (open != shape.end() && count > 0)
    count *= *open = x.size() / count;
  else if (open != shape.end())
    isValid = false;
  if (!isValid || count != x.size())
    fail("reshape: the {} elements of {} cannot take the shape {}", x.size(),
         quote(x.shape()), quote(given));
  return view("reshape", std::move(x), std::move(shape));
}

Tensor flatten(Tensor x, int64_t first, int64_t last) {
  constexpr const char *name = "flatten";
  Shape shape = x.ndim() == 0 ? Shape{1} : x.shape();
  auto begin =
      shape.begin() + resolveAxis(name, first, std::ssize(shape), shape);
  auto end =
      shape.begin() + resolveAxis(name, last, std::ssize(shape), shape) + 1;
  if (begin >= end)
    fail("{}: axis {} comes after axis {} of {}", name, first, last,
         quote(shape));
  *begin = std::reduce(begin, end, int64_t{1}, std::multiplies());
  shape.erase(begin + 1, end);
  return view(name, std::move(x), std::move(shape));
}

Tensor squeeze(Tensor x, const Axes &axes) {
  Shape shape = x.shape();
  Words chosen = resolveAxes("squeeze", axes, x);
  for (int64_t axis : llvm::reverse(chosen)) {
    if (shape[axis] == 1)
      shape.erase(shape.begin() + axis);
    else if (axes.list)
      fail("squeeze: axis {} of {} does not have the extent 1", axis,
           quote(x.shape()));
  }
  return view("squeeze", std::move(x), std::move(shape));
}

Tensor expandDims(Tensor x, int64_t axis) {
  Shape shape = x.shape();
  axis = resolveAxis("expandDims", axis, x.ndim() + 1, shape);
  shape.insert(shape.begin() + axis, 1);
  return view("expandDims", std::move(x), std::move(shape));
}

Tensor transpose(Tensor x, const Axes &order) {
  constexpr const char *name = "transpose";
  Words axes = resolveAxes(name, order, x);
  if (std::ssize(axes) != x.ndim())
    fail("{}: the order {} must name every axis of {}", name,
         quote(*order.list), quote(x.shape()));
  Shape shape;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    axis =
        resolveAxis(name, order.list ? (*order.list)[i] : -1 - int64_t(i), x);
    shape.push_back(x.shape()[axis]);
  }
  return make(name, {Op::Transpose, 0, x.dtype(), shape, axes}, std::move(x));
}

Tensor swapAxes(Tensor x, int64_t first, int64_t second) {
  Shape order(x.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[resolveAxis("swapAxes", first, x)],
            order[resolveAxis("swapAxes", second, x)]);
  return transpose(std::move(x), order);
}

Tensor broadcastTo(Tensor x, Shape shape) {
  return broadcast("broadcastTo", std::move(x), std::move(shape));
}

Tensor flip(Tensor x, const Axes &axes) {
  std::vector<Slice> slices(x.ndim());
  for (int64_t axis : resolveAxes("flip", axes, x))
    slices[axis].step = -1;
  return cut("flip", std::move(x), slices);
}

Tensor slice(Tensor x, std::initializer_list<Slice> slices) {
  return cut("slice", std::move(x), slices);
}

Tensor slice(Tensor x, const std::vector<Slice> &slices) {
  return cut("slice", std::move(x), slices);
}

Tensor Tensor::operator[](int64_t position) const & {
  return Tensor(*this)[position];
}

Tensor Tensor::operator[](int64_t position) && {
  if (ndim() == 0 || position < -shape(0) || position >= shape(0))
    fail("operator[]: position {} is out of range for the shape {}", position,
         quote(shape()));
  if (position < 0)
    position += shape(0);
  return squeeze(slice(std::move(*this), {{position, position + 1}}), 0);
}

Tensor sliceUpdate(Tensor x, std::initializer_list<Slice> slices,
                   Tensor update) {
  return sliceUpdate(std::move(x), std::vector(slices), std::move(update));
}

Tensor sliceUpdate(Tensor x, const std::vector<Slice> &slices, Tensor update) {
  constexpr const char *name = "sliceUpdate";
  Shape shape = x.shape();
  Window window(name, shape, slices);
  DeviceRef device = deviceOf(name, {x, update});
  Tensor part = broadcast(name, convert(name, std::move(update), x.dtype()),
                          window.sizes, device);
  if (part.size() == 0)
    return x;
  Tensor inside =
      broadcast(name, literal(1, DType::Bool), window.sizes, device);
  return where(embed(std::move(inside), window, shape),
               embed(std::move(part), window, shape), std::move(x));
}

std::vector<Tensor> split(Tensor x, int64_t parts, int64_t axis) {
  Tensor whole = std::move(x);
  axis = resolveAxis("split", axis, whole);
  int64_t extent = whole.shape(axis);
  if (parts < 1 || extent % parts != 0)
    fail("split: axis {} of {} cannot be cut into {} equal parts", axis,
         quote(whole.shape()), parts);
  std::vector<Tensor> pieces;
  for (int64_t i = 0, size = extent / parts; i < parts; ++i)
    pieces.push_back(cutAxis("split", whole, axis, {i * size, (i + 1) * size}));
  return pieces;
}

Tensor concatenate(std::vector<Tensor> parts, int64_t axis) {
  constexpr const char *name = "concatenate";
  if (parts.empty())
    fail("{}: there must be at least one tensor", name);
  axis = resolveAxis(name, axis, parts[0]);
  Shape shape = parts[0].shape();
  DType dtype = parts[0].dtype();
  for (const Tensor &part : llvm::drop_begin(parts)) {
    Shape own = part.shape();
    if (own.size() == shape.size())
      own[axis] = shape[axis] += own[axis];
    if (own != shape)
      fail("{}: cannot join {} and {} along axis {}: the other axes must be "
           "equal",
           name, quote(parts[0].shape()), quote(part.shape()), axis);
    dtype = promote(dtype, part.dtype());
  }
  for (Tensor &part : parts)
    part = convert(name, std::move(part), dtype);
  return make(name, {Op::Concat, 0, dtype, shape, {axis}}, parts);
}

Tensor stack(std::vector<Tensor> parts, int64_t axis) {
  if (parts.empty())
    fail("stack: there must be at least one tensor");
  Shape shape = parts[0].shape();
  axis = resolveAxis("stack", axis, std::ssize(shape) + 1, shape);
  DeviceScope scope(detail::Access::device(deviceOf("stack", parts)));
  for (Tensor &part : parts) {
    if (part.shape() != shape)
      fail("stack: the shapes {} and {} must be equal", quote(shape),
           quote(part.shape()));
    part = expandDims(std::move(part), axis);
  }
  return concatenate(std::move(parts), axis);
}

Tensor pad(Tensor x, const Shape &before, const Shape &after, PadMode mode,
           Tensor value) {
  constexpr const char *name = "pad";
  static_assert(graph::PadMode(PadMode::Wrap) == graph::PadMode::Wrap);
  Shape shape = x.shape();
  if (before.size() != shape.size() || after.size() != shape.size())
    fail("{}: {} and {} must each have an entry for every axis of {}", name,
         quote(before), quote(after), quote(shape));
  if (value.ndim() != 0)
    fail("{}: the value must be a scalar, not {}", name, quote(value.shape()));
  for (auto [extent, low, high] : llvm::zip(shape, before, after)) {
    if (std::min(low, high) < 0 || std::max(low, high) > INT32_MAX)
      fail("{}: the amounts {} and {} must be from 0 to 2^31 - 1", name,
           quote(before), quote(after));
    if (extent == 0 && low + high > 0 && mode != PadMode::Constant)
      fail("{}: an empty axis of {} has nothing to repeat", name,
           quote(x.shape()));
    extent += low + high;
  }
  Words extents(before.begin(), before.end());
  llvm::append_range(extents, after);
  DType dtype = x.dtype();
  return make(name, {Op::Pad, uint8_t(mode), dtype, shape, {}, extents},
              std::move(x), convert(name, std::move(value), dtype));
}

Tensor take(Tensor x, Tensor indices, int64_t axis) {
  constexpr const char *name = "take";
  axis = resolveAxis(name, axis, x);
  if (x.shape(axis) == 0 && indices.size() > 0)
    fail("{}: axis {} of {} is empty", name, axis, quote(x.shape()));
  Operation operation{
      Op::Gather, 0, x.dtype(), takenShape(x, indices, axis), {axis}};
  return make(name, std::move(operation), std::move(x),
              toIndices(name, std::move(indices)));
}

Tensor takeAlongAxis(Tensor x, Tensor indices, int64_t axis) {
  constexpr const char *name = "takeAlongAxis";
  axis = resolveAxis(name, axis, x);
  Shape rows = x.shape();
  int64_t extent = std::exchange(rows[axis], 1);
  if (indices.ndim() != x.ndim())
    fail("{}: the indices {} must have as many axes as {}", name,
         quote(indices.shape()), quote(x.shape()));
  if (checkShape(name, broadcastShapes(name, rows, indices.shape())) > 0 &&
      extent == 0)
    fail("{}: axis {} of {} is empty", name, axis, quote(x.shape()));

  // With the axis last, row `r` of the flat tensor starts at `r * extent`.
  Shape order(x.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  Tensor starts =
      reshape(arange(checkShape(name, rows), DType::I32, x.device()), rows) *
      extent;
  Tensor given = toIndices(name, std::move(indices));
  Tensor zero = literal(0, DType::I32);
  Tensor positions =
      clip(where(given < zero, given + extent, given), zero, extent - 1);
  return take(flatten(transpose(std::move(x), order)),
              std::move(starts) + astype(std::move(positions), DType::I32), 0);
}

Tensor scatter(Tensor x, Tensor indices, Tensor updates, int64_t axis,
               ScatterMode mode) {
  constexpr const char *name = "scatter";
  axis = resolveAxis(name, axis, x);
  DType dtype = x.dtype();
  Tensor spread = broadcast(name, convert(name, std::move(updates), dtype),
                            takenShape(x, indices, axis), nodeOf(x).device);
  return make(name,
              {Op::Scatter,
               uint8_t(scatterKindOf(mode, dtype)),
               dtype,
               x.shape(),
               {axis}},
              std::move(x), toIndices(name, std::move(indices)),
              std::move(spread));
}

} // namespace graphc

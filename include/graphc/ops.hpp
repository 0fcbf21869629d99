// Operations on tensors. Names and broadcasting follow NumPy, and type
// promotion follows MLX. Each call checks its operands and adds to the trace.
#pragma once

#include "graphc/tensor.hpp"

#include <optional>

namespace graphc {

//===- Elementwise --------------------------------------------------------===//

/// From a float to an integer, it truncates and saturates.
GRAPHC_EXPORT Tensor astype(Tensor x, DType dtype);
/// The same bits as another type of equal width.
GRAPHC_EXPORT Tensor bitcast(Tensor x, DType dtype);

GRAPHC_EXPORT Tensor operator-(Tensor x);
GRAPHC_EXPORT Tensor operator+(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator-(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator*(Tensor a, Tensor b);
/// Integers give f32.
GRAPHC_EXPORT Tensor operator/(Tensor a, Tensor b);
/// The remainder of `floorDivide`, with the sign of `b`.
GRAPHC_EXPORT Tensor operator%(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor floorDivide(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor pow(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor minimum(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor maximum(Tensor a, Tensor b);

/// These rebind `a`; other handles keep the old value.
inline Tensor &operator+=(Tensor &a, Tensor b) { return a = a + std::move(b); }
inline Tensor &operator-=(Tensor &a, Tensor b) { return a = a - std::move(b); }
inline Tensor &operator*=(Tensor &a, Tensor b) { return a = a * std::move(b); }
inline Tensor &operator/=(Tensor &a, Tensor b) { return a = a / std::move(b); }

GRAPHC_EXPORT Tensor operator==(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator!=(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator<(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator<=(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator>(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator>=(Tensor a, Tensor b);

/// Bitwise on integers, and logical on bool.
GRAPHC_EXPORT Tensor operator~(Tensor x);
GRAPHC_EXPORT Tensor operator&(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator|(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator^(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator<<(Tensor a, Tensor b);
GRAPHC_EXPORT Tensor operator>>(Tensor a, Tensor b);
/// Whether each element is zero.
GRAPHC_EXPORT Tensor operator!(Tensor x);

GRAPHC_EXPORT Tensor where(Tensor condition, Tensor a, Tensor b);
GRAPHC_EXPORT Tensor clip(Tensor x, Tensor low, Tensor high);

/// These keep the type. `round` takes halves to even.
GRAPHC_EXPORT Tensor abs(Tensor x);
GRAPHC_EXPORT Tensor sign(Tensor x);
GRAPHC_EXPORT Tensor square(Tensor x);
GRAPHC_EXPORT Tensor floor(Tensor x);
GRAPHC_EXPORT Tensor ceil(Tensor x);
GRAPHC_EXPORT Tensor round(Tensor x);
GRAPHC_EXPORT Tensor trunc(Tensor x);

/// Integers give f32.
GRAPHC_EXPORT Tensor sqrt(Tensor x);
GRAPHC_EXPORT Tensor rsqrt(Tensor x);
GRAPHC_EXPORT Tensor exp(Tensor x);
GRAPHC_EXPORT Tensor expm1(Tensor x);
GRAPHC_EXPORT Tensor log(Tensor x);
GRAPHC_EXPORT Tensor log1p(Tensor x);
GRAPHC_EXPORT Tensor sin(Tensor x);
GRAPHC_EXPORT Tensor cos(Tensor x);
GRAPHC_EXPORT Tensor tan(Tensor x);
GRAPHC_EXPORT Tensor asin(Tensor x);
GRAPHC_EXPORT Tensor acos(Tensor x);
GRAPHC_EXPORT Tensor atan(Tensor x);
GRAPHC_EXPORT Tensor sinh(Tensor x);
GRAPHC_EXPORT Tensor cosh(Tensor x);
GRAPHC_EXPORT Tensor tanh(Tensor x);
GRAPHC_EXPORT Tensor asinh(Tensor x);
GRAPHC_EXPORT Tensor acosh(Tensor x);
GRAPHC_EXPORT Tensor atanh(Tensor x);
GRAPHC_EXPORT Tensor erf(Tensor x);

GRAPHC_EXPORT Tensor isnan(Tensor x);
GRAPHC_EXPORT Tensor isinf(Tensor x);
GRAPHC_EXPORT Tensor isfinite(Tensor x);

//===- Views and data movement --------------------------------------------===//

/// One axis, a list of them, or by default all.
class Axes {
public:
  Axes() = default;
  /// `sum(x, true)` is a misplaced `keepDims`, not axis 1.
  template <typename T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
  Axes(T) = delete;
  Axes(std::int64_t axis) : list(Shape{axis}) {}
  Axes(std::initializer_list<std::int64_t> axes) : list(Shape(axes)) {}
  Axes(std::vector<std::int64_t> axes) : list(std::move(axes)) {}

  std::optional<std::vector<std::int64_t>> list;
};

/// Python's `start:stop:step`: `{}` is the whole axis, and `{2}` starts at 2.
struct Slice {
  std::optional<std::int64_t> start = {}, stop = {};
  std::int64_t step = 1;
};

enum class PadMode : std::uint8_t { Constant, Edge, Reflect, Wrap };
/// How `scatter` combines an update with what is there.
enum class ScatterMode : std::uint8_t { Replace, Add, Multiply, Min, Max };

/// One extent may be -1, for what the others leave.
GRAPHC_EXPORT Tensor reshape(Tensor x, Shape shape);
/// Merges the axes from `first` to `last`.
GRAPHC_EXPORT Tensor flatten(Tensor x, std::int64_t first = 0,
                             std::int64_t last = -1);
/// By default, drops every axis of extent 1.
GRAPHC_EXPORT Tensor squeeze(Tensor x, const Axes &axes = {});
GRAPHC_EXPORT Tensor expandDims(Tensor x, std::int64_t axis);
/// Axis `i` of the result is axis `order[i]`. By default they are reversed.
GRAPHC_EXPORT Tensor transpose(Tensor x, const Axes &order = {});
GRAPHC_EXPORT Tensor swapAxes(Tensor x, std::int64_t first,
                              std::int64_t second);
GRAPHC_EXPORT Tensor broadcastTo(Tensor x, Shape shape);
GRAPHC_EXPORT Tensor flip(Tensor x, const Axes &axes = {});

/// `slices` are for the leading axes.
GRAPHC_EXPORT Tensor slice(Tensor x, std::initializer_list<Slice> slices);
GRAPHC_EXPORT Tensor slice(Tensor x, const std::vector<Slice> &slices);
/// `x` with `update`, broadcast and converted, in place of that slice.
GRAPHC_EXPORT Tensor sliceUpdate(Tensor x, std::initializer_list<Slice> slices,
                                 Tensor update);
GRAPHC_EXPORT Tensor sliceUpdate(Tensor x, const std::vector<Slice> &slices,
                                 Tensor update);
/// `parts` tensors of equal size.
GRAPHC_EXPORT std::vector<Tensor> split(Tensor x, std::int64_t parts,
                                        std::int64_t axis = 0);
GRAPHC_EXPORT Tensor concatenate(std::vector<Tensor> parts,
                                 std::int64_t axis = 0);
GRAPHC_EXPORT Tensor stack(std::vector<Tensor> parts, std::int64_t axis = 0);
/// `before` and `after` have an entry for each axis.
GRAPHC_EXPORT Tensor pad(Tensor x, const Shape &before, const Shape &after,
                         PadMode mode = PadMode::Constant, Tensor value = 0);

/// Gathers: the axes of `indices` take the place of `axis`. A negative index
/// counts from the end, and one still out of range is clamped.
GRAPHC_EXPORT Tensor take(Tensor x, Tensor indices, std::int64_t axis);
/// `indices` has the rank of `x`, and broadcasts with it on the other axes.
GRAPHC_EXPORT Tensor takeAlongAxis(Tensor x, Tensor indices, std::int64_t axis);
/// `x` with `updates` at the positions that `take` would read. An index out of
/// range is dropped. With `Replace`, the last of equal indices wins.
GRAPHC_EXPORT Tensor scatter(Tensor x, Tensor indices, Tensor updates,
                             std::int64_t axis,
                             ScatterMode mode = ScatterMode::Replace);

//===- Reductions, order and products -------------------------------------===//

/// Sums and products of integers, running ones too, have 64 bits, as NumPy's
/// do. Those of bool are i32.
GRAPHC_EXPORT Tensor sum(Tensor x, const Axes &axes = {},
                         bool keepDims = false);
GRAPHC_EXPORT Tensor prod(Tensor x, const Axes &axes = {},
                          bool keepDims = false);
GRAPHC_EXPORT Tensor mean(Tensor x, const Axes &axes = {},
                          bool keepDims = false);
GRAPHC_EXPORT Tensor min(Tensor x, const Axes &axes = {},
                         bool keepDims = false);
GRAPHC_EXPORT Tensor max(Tensor x, const Axes &axes = {},
                         bool keepDims = false);
GRAPHC_EXPORT Tensor all(Tensor x, const Axes &axes = {},
                         bool keepDims = false);
GRAPHC_EXPORT Tensor any(Tensor x, const Axes &axes = {},
                         bool keepDims = false);
/// The sum of squares is divided by the count less `ddof`.
GRAPHC_EXPORT Tensor var(Tensor x, const Axes &axes = {}, bool keepDims = false,
                         std::int64_t ddof = 0);
/// The first position, as i64; without an axis, in the flattened tensor.
GRAPHC_EXPORT Tensor argmin(Tensor x, std::optional<std::int64_t> axis = {},
                            bool keepDims = false);
GRAPHC_EXPORT Tensor argmax(Tensor x, std::optional<std::int64_t> axis = {},
                            bool keepDims = false);

GRAPHC_EXPORT Tensor cumsum(Tensor x, std::int64_t axis);
GRAPHC_EXPORT Tensor cumprod(Tensor x, std::int64_t axis);
/// Stable, with NaN last. Positions are i32.
GRAPHC_EXPORT Tensor argsort(Tensor x, std::int64_t axis = -1,
                             bool descending = false);
GRAPHC_EXPORT Tensor sort(Tensor x, std::int64_t axis = -1,
                          bool descending = false);

/// Leading axes broadcast, and an operand of one axis is a vector.
GRAPHC_EXPORT Tensor matmul(Tensor a, Tensor b);

} // namespace graphc

# Generated from lib/python by `ninja python-stubs`.
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, overload

from graphc._core import _random as _random, _schedules as _schedules
import graphc._dtypes
import graphc._optimizers
import graphc._state
import graphc._types


_version: str = '0.1.0'

class Stats:
    """Counts that only grow: subtract two readings."""

    @property
    def submits(self) -> int: ...

    @property
    def waits(self) -> int: ...

    @property
    def dispatches(self) -> int: ...

    @property
    def readbacks(self) -> int: ...

    @property
    def compiles(self) -> int: ...

    @property
    def allocations(self) -> int: ...

    @property
    def reuses(self) -> int: ...

    def __repr__(self) -> str: ...

class MemoryUsage:
    """Bytes of a device's own memory."""

    @property
    def in_use(self) -> int: ...

    @property
    def reserved(self) -> int: ...

    @property
    def peak(self) -> int: ...

    def __repr__(self) -> str: ...

class Device:
    """
    A logical device, with a queue and memory of its own.

    It opens when it is first needed. Inside `with device:` it is the thread's default.
    """

    def __init__(self) -> None:
        """Names the default device."""

    @staticmethod
    def create(selector: int | str = '') -> Device:
        """
        A new device, by an index or a part of a name from `graphc devices`. By default it is on the best GPU.
        """

    @property
    def name(self) -> str:
        """The GPU's name. Asking opens the device."""

    @property
    def is_open(self) -> bool:
        """Whether it has been needed."""

    @property
    def is_lost(self) -> bool:
        """Whether the driver has lost it, and with it its tensors."""

    def __eq__(self, other: object | None) -> bool: ...

    def __hash__(self) -> int: ...

    def __repr__(self) -> str: ...

    def __enter__(self) -> Device: ...

    def __exit__(self, *exception: object) -> None: ...

    def synchronize(self) -> None:
        """Waits for the work that has been submitted."""

    def stats(self) -> Stats:
        """This device's counters."""

    def memory_usage(self) -> MemoryUsage:
        """The bytes that are in use, reserved, and were in use at the peak."""

    def trim_memory(self) -> None:
        """Waits, and gives the memory that no tensor uses back to the driver."""

    def set_memory_limit(self, bytes: int) -> None:
        """Treats more reserved memory than this as running out."""

def stats() -> Stats:
    """The sum of all devices' counters."""

def memory_usage() -> MemoryUsage:
    """The default device's memory."""

class Tensor:
    """
    A value on a device, which is computed when it is needed.

    `tensor` makes one. `+=` and assigning to an index change this object alone: tensors that were made of it, slices too, keep their values.
    """

    @property
    def dtype(self) -> graphc._dtypes.DType:
        """The element type."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The extents, which are known without running anything."""

    @property
    def ndim(self) -> int:
        """The number of axes."""

    @property
    def size(self) -> int:
        """The number of elements."""

    @property
    def device(self) -> Device:
        """Where it is computed and kept."""

    @property
    def T(self) -> Tensor:
        """The tensor with its axes reversed."""

    def to(self, device: Device) -> Tensor:
        """A copy on another device. It waits for the value."""

    def __add__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __radd__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __iadd__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __sub__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rsub__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __isub__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __mul__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rmul__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __imul__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __truediv__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rtruediv__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __itruediv__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __floordiv__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rfloordiv__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ifloordiv__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __mod__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rmod__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __imod__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __pow__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rpow__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ipow__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __matmul__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rmatmul__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __imatmul__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __and__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rand__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __iand__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __or__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ror__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ior__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __xor__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rxor__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ixor__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __lshift__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rlshift__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ilshift__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __rshift__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __rrshift__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __irshift__(self, other: graphc._types.TensorLike, /) -> Tensor: ...

    def __eq__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ne__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __lt__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __le__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __gt__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __ge__(self, other: graphc._types.TensorLike) -> Tensor: ...

    def __neg__(self) -> Tensor: ...

    def __invert__(self) -> Tensor: ...

    def __abs__(self) -> Tensor: ...

    def __pos__(self) -> Tensor: ...

    def __copy__(self) -> Tensor: ...

    def __array_ufunc__(self, *arguments: Any, **named: Any) -> Any: ...

    def __array_function__(self, *arguments: Any, **named: Any) -> Any: ...

    def __getitem__(self, key: object, /) -> Tensor:
        """Indexes as NumPy does."""

    def __setitem__(self, key: object | None, value: object | None) -> None:
        """Assigns as NumPy does, but other tensors keep their values."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Tensor]:
        """Along the first axis."""

    def numpy(self) -> graphc._types.Array:
        """Computes the tensor, and waits for a copy of it."""

    def item(self) -> Any:
        """Reads the only element as a Python number."""

    def tolist(self) -> Any:
        """Reads the elements as nested lists."""

    def __bool__(self) -> bool: ...

    def __int__(self) -> int: ...

    def __index__(self) -> int: ...

    def __float__(self) -> float: ...

    def __repr__(self) -> str: ...

    def __contains__(self, value: object, /) -> bool: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __deepcopy__(self, memo: object, /) -> Tensor: ...

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> graphc._types.Array: ...

    def __dlpack__(self, **options: Any) -> Any:
        """Exports a copy in host memory."""

    def __dlpack_device__(self) -> tuple[int, int]: ...

    def astype(self, dtype: graphc._dtypes.DTypeLike) -> Tensor:
        """Converts. To an integer, a float is truncated and saturates."""

    def reshape(self, *shape: graphc._types.ShapeLike) -> Tensor:
        """The same elements in another shape. One extent may be -1."""

    def transpose(self, *axes: graphc._types.ShapeLike) -> Tensor:
        """Reorders the axes, or by default reverses them."""

    def flatten(self, first: int = 0, last: int = -1) -> Tensor:
        """Merges the axes from `first` to `last`."""

    def squeeze(self, axis: graphc._types.ShapeLike | None = None) -> Tensor:
        """Drops axes of extent 1, by default all."""

    def swap_axes(self, axis1: int, axis2: int) -> Tensor:
        """Exchanges two axes."""

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        """Exchanges two axes."""

    def sum(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The sum. Integers but uint64 give int64, and bool int32."""

    def prod(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The product. Integers but uint64 give int64, and bool int32."""

    def mean(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The mean. Integers give float32."""

    def min(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The least element. NaN propagates."""

    def max(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """The greatest element. NaN propagates."""

    def all(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether no element is zero."""

    def any(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
        """Whether some element is not zero."""

    def var(self, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False, ddof: int = 0) -> Tensor:
        """The variance. The divisor is the count less `ddof`."""

    def argmin(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        """The first position of the least element, as int64."""

    def argmax(self, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        """The first position of the greatest element, as int64."""

def zeros(shape: graphc._types.ShapeLike, dtype: graphc._dtypes.DTypeLike | None = None, device: Device | None = None) -> Tensor:
    """Zeros, by default float32."""

def ones(shape: graphc._types.ShapeLike, dtype: graphc._dtypes.DTypeLike | None = None, device: Device | None = None) -> Tensor:
    """Ones, by default float32."""

def full(shape: graphc._types.ShapeLike, fill_value: graphc._types.TensorLike, dtype: graphc._dtypes.DTypeLike | None = None, device: Device | None = None) -> Tensor:
    """
    `fill_value`, broadcast to `shape`, and by default of its own type: int64 for an int.
    """

def zeros_like(x: graphc._types.TensorLike, dtype: graphc._dtypes.DTypeLike | None = None) -> Tensor:
    """Zeros of the shape and device of `x`, and by default of its type."""

def ones_like(x: graphc._types.TensorLike, dtype: graphc._dtypes.DTypeLike | None = None) -> Tensor:
    """Ones of the shape and device of `x`, and by default of its type."""

def arange(start: int, stop: int | None = None, step: int = 1, dtype: graphc._dtypes.DTypeLike | None = None, device: Device | None = None) -> Tensor:
    """
    The integers of `range`, by default int64. For fractions there is `linspace`.
    """

def linspace(start: float, stop: float, num: int = 50, *, dtype: graphc._dtypes.DTypeLike | None = None, device: Device | None = None) -> Tensor:
    """`num` evenly spaced values, with both ends."""

def eye(size: int, *, dtype: graphc._dtypes.DTypeLike | None = None, device: Device | None = None) -> Tensor:
    """The identity matrix."""

def abs(x: graphc._types.TensorLike) -> Tensor:
    """The magnitude."""

def sign(x: graphc._types.TensorLike) -> Tensor:
    """-1, 0 or 1."""

def square(x: graphc._types.TensorLike) -> Tensor:
    """`x * x`."""

def floor(x: graphc._types.TensorLike) -> Tensor:
    """Rounds down."""

def ceil(x: graphc._types.TensorLike) -> Tensor:
    """Rounds up."""

def round(x: graphc._types.TensorLike) -> Tensor:
    """Rounds to the nearest integer, and halves to even."""

def trunc(x: graphc._types.TensorLike) -> Tensor:
    """Rounds towards zero."""

def sqrt(x: graphc._types.TensorLike) -> Tensor:
    """The square root."""

def rsqrt(x: graphc._types.TensorLike) -> Tensor:
    """`1 / sqrt(x)`."""

def exp(x: graphc._types.TensorLike) -> Tensor:
    """The exponential."""

def expm1(x: graphc._types.TensorLike) -> Tensor:
    """`exp(x) - 1`, accurate near zero."""

def log(x: graphc._types.TensorLike) -> Tensor:
    """The natural logarithm."""

def log1p(x: graphc._types.TensorLike) -> Tensor:
    """`log(1 + x)`, accurate near zero."""

def sin(x: graphc._types.TensorLike) -> Tensor:
    """The sine, of radians."""

def cos(x: graphc._types.TensorLike) -> Tensor:
    """The cosine, of radians."""

def tan(x: graphc._types.TensorLike) -> Tensor:
    """The tangent, of radians."""

def asin(x: graphc._types.TensorLike) -> Tensor:
    """The inverse sine."""

def acos(x: graphc._types.TensorLike) -> Tensor:
    """The inverse cosine."""

def atan(x: graphc._types.TensorLike) -> Tensor:
    """The inverse tangent."""

def sinh(x: graphc._types.TensorLike) -> Tensor:
    """The hyperbolic sine."""

def cosh(x: graphc._types.TensorLike) -> Tensor:
    """The hyperbolic cosine."""

def tanh(x: graphc._types.TensorLike) -> Tensor:
    """The hyperbolic tangent."""

def asinh(x: graphc._types.TensorLike) -> Tensor:
    """The inverse hyperbolic sine."""

def acosh(x: graphc._types.TensorLike) -> Tensor:
    """The inverse hyperbolic cosine."""

def atanh(x: graphc._types.TensorLike) -> Tensor:
    """The inverse hyperbolic tangent."""

def erf(x: graphc._types.TensorLike) -> Tensor:
    """The error function."""

def isnan(x: graphc._types.TensorLike) -> Tensor:
    """Whether each element is NaN."""

def isinf(x: graphc._types.TensorLike) -> Tensor:
    """Whether each element is an infinity."""

def isfinite(x: graphc._types.TensorLike) -> Tensor:
    """Whether each is neither NaN nor an infinity."""

def logical_not(x: graphc._types.TensorLike) -> Tensor:
    """Whether each element is zero."""

def floor_divide(a: graphc._types.TensorLike, b: graphc._types.TensorLike) -> Tensor:
    """`a // b`."""

def pow(a: graphc._types.TensorLike, b: graphc._types.TensorLike) -> Tensor:
    """`a ** b`."""

def minimum(a: graphc._types.TensorLike, b: graphc._types.TensorLike) -> Tensor:
    """The lesser of each pair. NaN propagates."""

def maximum(a: graphc._types.TensorLike, b: graphc._types.TensorLike) -> Tensor:
    """The greater of each pair. NaN propagates."""

def matmul(a: graphc._types.TensorLike, b: graphc._types.TensorLike) -> Tensor:
    """`a @ b`. Leading axes broadcast."""

def astype(x: graphc._types.TensorLike, dtype: graphc._dtypes.DTypeLike) -> Tensor:
    """Converts. To an integer, a float is truncated and saturates."""

def bitcast(x: graphc._types.TensorLike, dtype: graphc._dtypes.DTypeLike) -> Tensor:
    """The same bits as another type of equal width."""

def where(condition: graphc._types.TensorLike, a: graphc._types.TensorLike, b: graphc._types.TensorLike) -> Tensor:
    """`a` where the condition holds, else `b`."""

def clip(x: graphc._types.TensorLike, min: graphc._types.TensorLike | None = None, max: graphc._types.TensorLike | None = None) -> Tensor:
    """Brings each element within the bounds."""

def reshape(x: graphc._types.TensorLike, shape: graphc._types.ShapeLike) -> Tensor:
    """The same elements in another shape. One extent may be -1."""

def transpose(x: graphc._types.TensorLike, axes: graphc._types.ShapeLike | None = None) -> Tensor:
    """Axis `i` of the result is `axes[i]`. By default they are reversed."""

def flatten(x: graphc._types.TensorLike, first: int = 0, last: int = -1) -> Tensor:
    """Merges the axes from `first` to `last`."""

def squeeze(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None) -> Tensor:
    """Drops axes of extent 1, by default all."""

def flip(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None) -> Tensor:
    """Reverses axes, by default all."""

def expand_dims(x: graphc._types.TensorLike, axis: int) -> Tensor:
    """Inserts an axis of extent 1."""

def swap_axes(x: graphc._types.TensorLike, axis1: int, axis2: int) -> Tensor:
    """Exchanges two axes."""

def swapaxes(x: graphc._types.TensorLike, axis1: int, axis2: int) -> Tensor:
    """Exchanges two axes."""

def broadcast_to(x: graphc._types.TensorLike, shape: graphc._types.ShapeLike) -> Tensor:
    """Repeats axes of extent 1."""

def _slice(x: graphc._types.TensorLike, slices: Sequence[slice]) -> Tensor: ...

def slice_update(x: graphc._types.TensorLike, slices: Sequence[slice], update: graphc._types.TensorLike) -> Tensor:
    """A copy of `x` with `update` in a slice of its leading axes."""

def _split(x: graphc._types.TensorLike, parts: int, axis: int) -> list[Tensor]: ...

def concatenate(tensors: Sequence[graphc._types.TensorLike], axis: int = 0) -> Tensor:
    """Joins tensors along an axis."""

def stack(tensors: Sequence[graphc._types.TensorLike], axis: int = 0) -> Tensor:
    """Joins tensors along a new axis."""

def _pad(x: graphc._types.TensorLike, before: graphc._types.ShapeLike, after: graphc._types.ShapeLike, mode: Literal["constant", "edge", "reflect", "wrap"], value: graphc._types.TensorLike) -> Tensor: ...

def take(x: graphc._types.TensorLike, indices: graphc._types.TensorLike, axis: int | None = None) -> Tensor:
    """
    Gathers along an axis, or from the flattened tensor. An index out of range is clamped.
    """

def take_along_axis(x: graphc._types.TensorLike, indices: graphc._types.TensorLike, axis: int = -1) -> Tensor:
    """Gathers by indices of the same rank, such as those of `argsort`."""

def scatter(x: graphc._types.TensorLike, indices: graphc._types.TensorLike, updates: graphc._types.TensorLike, axis: int, mode: Literal["replace", "add", "multiply", "min", "max"] = 'replace') -> Tensor:
    """
    A copy of `x` with `updates` where `take` would read along `axis`. An index out of range is dropped.
    """

def _quantize(x: graphc._types.TensorLike, bits: int, axis: int | None, block_size: int) -> tuple[list[Tensor], list[int]]: ...

def _dequantize(parts: Mapping[str, graphc._types.TensorLike], shape: graphc._types.ShapeLike, bits: int, block_axis: int, block_size: int) -> Tensor: ...

def _dequantize_arrays(parts: Mapping[str, graphc._types.TensorLike], shape: graphc._types.ShapeLike, bits: int, block_axis: int, block_size: int) -> graphc._types.Array: ...

def sum(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The sum. Integers but uint64 give int64, and bool int32."""

def prod(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The product. Integers but uint64 give int64, and bool int32."""

def mean(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The mean. Integers give float32."""

def min(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The least element. NaN propagates."""

def max(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """The greatest element. NaN propagates."""

def all(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether no element is zero."""

def any(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False) -> Tensor:
    """Whether some element is not zero."""

def var(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike | None = None, *, keepdims: bool = False, ddof: int = 0) -> Tensor:
    """The variance. The divisor is the count less `ddof`."""

def argmin(x: graphc._types.TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The first position of the least element, as int64."""

def argmax(x: graphc._types.TensorLike, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The first position of the greatest element, as int64."""

def cumsum(x: graphc._types.TensorLike, axis: int | None = None) -> Tensor:
    """Running sums: without an axis, of the flattened tensor."""

def cumprod(x: graphc._types.TensorLike, axis: int | None = None) -> Tensor:
    """Running products: without an axis, of the flattened tensor."""

def sort(x: graphc._types.TensorLike, axis: int = -1, *, descending: bool = False) -> Tensor:
    """Sorts, with NaN last."""

def argsort(x: graphc._types.TensorLike, axis: int = -1, *, descending: bool = False) -> Tensor:
    """The int32 positions of a stable sort, with NaN last."""

def attention(query: graphc._types.TensorLike, key: graphc._types.TensorLike, value: graphc._types.TensorLike, mask: graphc._types.TensorLike | None = None, causal: bool = False, scale: float | None = None) -> Tensor:
    """
    `softmax(scale * query @ key.T + mask) @ value` as one kernel.

    Each operand is [..., heads, length, size], and keys and values may have fewer heads. A bool mask says which keys a query sees. With `causal`, the last query belongs to the last key.
    """

def rotary(x: graphc._types.TensorLike, positions: graphc._types.TensorLike, base: float = 10000.0, interleaved: bool = False, size: int | None = None) -> Tensor:
    """
    Turns pairs among the first `size` elements of the last axis. They are `size / 2` apart, or neighbours if `interleaved`.
    """

def _einsum(equation: str, operands: Sequence[graphc._types.TensorLike]) -> Tensor: ...

def tril(x: graphc._types.TensorLike, k: int = 0) -> Tensor:
    """Zeros above diagonal `k` of the last two axes."""

def triu(x: graphc._types.TensorLike, k: int = 0) -> Tensor:
    """Zeros below diagonal `k` of the last two axes."""

def one_hot(labels: graphc._types.TensorLike, classes: int, dtype: graphc._dtypes.DTypeLike | None = None) -> Tensor:
    """A new last axis with a one at each label, by default float32."""

def top_k(x: graphc._types.TensorLike, k: int, axis: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    """The most extreme `k` values in order, and their int32 positions."""

def scatter_along_axis(x: graphc._types.TensorLike, indices: graphc._types.TensorLike, updates: graphc._types.TensorLike, axis: int, mode: Literal["replace", "add", "multiply", "min", "max"] = 'replace') -> Tensor:
    """A copy of `x` with `updates` where `take_along_axis` would read."""

def take_at(x: graphc._types.TensorLike, coordinates: graphc._types.TensorLike) -> Tensor:
    """
    Gathers by the last axis of `coordinates`, which holds positions along the leading axes of `x`.
    """

def scatter_at(x: graphc._types.TensorLike, coordinates: graphc._types.TensorLike, updates: graphc._types.TensorLike, mode: Literal["replace", "add", "multiply", "min", "max"] = 'replace') -> Tensor:
    """A copy of `x` with `updates` where `take_at` would read."""

def grid_sample(x: graphc._types.TensorLike, grid: graphc._types.TensorLike, mode: Literal["nearest", "linear", "cubic"] = 'linear', border: Literal["constant", "edge", "reflect", "wrap"] = 'constant', align_corners: bool = False) -> Tensor:
    """Reads `x` at the points of `grid`, from -1 to 1, as PyTorch does."""

def relu(x: graphc._types.TensorLike) -> Tensor:
    """`maximum(x, 0)`."""

def sigmoid(x: graphc._types.TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`."""

def softplus(x: graphc._types.TensorLike) -> Tensor:
    """`log(1 + exp(x))`."""

def silu(x: graphc._types.TensorLike) -> Tensor:
    """`x * sigmoid(x)`."""

def gelu(x: graphc._types.TensorLike, approximate: bool = False) -> Tensor:
    """GELU; `approximate` is the form with tanh."""

def softmax(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike = -1) -> Tensor:
    """Exponentials that sum to 1."""

def log_softmax(x: graphc._types.TensorLike, axis: graphc._types.ShapeLike = -1) -> Tensor:
    """The logarithm of `softmax`."""

def conv(x: graphc._types.TensorLike, weight: graphc._types.TensorLike, bias: graphc._types.TensorLike | None = None, stride: graphc._types.ShapeLike | None = None, padding: graphc._types.ShapeLike | None = None, dilation: graphc._types.ShapeLike | None = None, groups: int = 1) -> Tensor:
    """
    Convolves `x` [N, C, spatial...] with `weight` [O, C / groups, taps...].

    `padding` may also list all the low ends, then the high.
    """

def conv_transpose(x: graphc._types.TensorLike, weight: graphc._types.TensorLike, bias: graphc._types.TensorLike | None = None, stride: graphc._types.ShapeLike | None = None, padding: graphc._types.ShapeLike | None = None, dilation: graphc._types.ShapeLike | None = None, groups: int = 1, output_padding: graphc._types.ShapeLike | None = None) -> Tensor:
    """A transposed convolution, with `weight` [C, O / groups, taps...]."""

def max_pool(x: graphc._types.TensorLike, window: graphc._types.ShapeLike, stride: graphc._types.ShapeLike | None = None, padding: graphc._types.ShapeLike | None = None, dilation: graphc._types.ShapeLike | None = None) -> Tensor:
    """The greatest element of each window, which is also the default stride."""

def avg_pool(x: graphc._types.TensorLike, window: graphc._types.ShapeLike, stride: graphc._types.ShapeLike | None = None, padding: graphc._types.ShapeLike | None = None, dilation: graphc._types.ShapeLike | None = None, count_padding: bool = True) -> Tensor:
    """The mean of each window, which is also the default stride."""

def resize(x: graphc._types.TensorLike, size: graphc._types.ShapeLike, mode: Literal["nearest", "linear", "cubic"] = 'linear', align_corners: bool = False) -> Tensor:
    """Resamples the last axes to `size`, as PyTorch's `interpolate` does."""

def layer_norm(x: graphc._types.TensorLike, weight: graphc._types.TensorLike | None = None, bias: graphc._types.TensorLike | None = None, epsilon: float = 1e-05) -> Tensor:
    """Normalises the last axes that `weight` has, or else the last."""

def rms_norm(x: graphc._types.TensorLike, weight: graphc._types.TensorLike | None = None, epsilon: float = 1e-05) -> Tensor:
    """Divides by the root mean square, over the axes of `layer_norm`."""

def group_norm(x: graphc._types.TensorLike, groups: int, weight: graphc._types.TensorLike | None = None, bias: graphc._types.TensorLike | None = None, epsilon: float = 1e-05) -> Tensor:
    """Normalises groups of channels. `weight` and `bias` are [C]."""

def batch_norm(x: graphc._types.TensorLike, mean: graphc._types.TensorLike, variance: graphc._types.TensorLike, weight: graphc._types.TensorLike | None = None, bias: graphc._types.TensorLike | None = None, epsilon: float = 1e-05) -> Tensor:
    """Normalises channels by given statistics. All but `x` are [C]."""

def _bfloat16_bits(value: object) -> object: ...

def _upload(value: object | None, what: str, narrows: bool, device: Device | None) -> Tensor: ...

def _export(x: Tensor) -> object: ...

class _Reading:
    def ready(self) -> bool: ...

    def take(self) -> list[graphc._types.Array]:
        """Call it once: a second list would share memory with the first."""

def _read_async(tensors: Sequence[graphc._types.TensorLike]) -> _Reading: ...

def _eval(tensors: Sequence[graphc._types.TensorLike]) -> None: ...

class _Traces:
    def __init__(self) -> None: ...

    def call(self, tensors: Sequence[graphc._types.TensorLike], structure: str, function: Callable[..., object]) -> tuple[list[Tensor], str]: ...

def _tensors(values: Sequence[graphc._types.TensorLike]) -> list[Tensor]: ...

def _explain(tensors: Sequence[graphc._types.TensorLike], stage: Literal["graph", "optimized", "kernel", "schedule", "dot"]) -> str: ...

def set_validation(on: bool) -> None:
    """
    While it is on, work that makes a NaN or an infinity raises an Error that names the operation. It is slow.
    """

def validation() -> bool:
    """Whether validation is on."""

def set_tuning(on: bool, seconds: float | None = None) -> None:
    """
    While it is on, kernels are chosen by timing candidates, once. No more tuning starts after `seconds` of it.
    """

def tuning() -> bool:
    """Whether tuning is on."""

def _benchmark(work: Callable[..., object], runs: int) -> list[float]: ...

class _Model:
    def __init__(self, source: bytes, is_path: bool, f16: bool, fusion: bool, tune: bool, tune_seconds: float, dims: Mapping[str, tuple[int, int]], bounds: Mapping[str, int]) -> None: ...

    def inputs(self) -> list: ...

    def optional_inputs(self) -> list: ...

    def outputs(self) -> list: ...

    def metadata(self) -> tuple: ...

    def run_arrays(self, device: Device, output_names: Sequence[str] | None, input_feed: dict[str, Any], convert: Callable[[str, Any], Tensor]) -> list[graphc._types.Array]: ...

    def call(self, inputs: Sequence[graphc._types.TensorLike], parameters: Mapping[str, graphc._types.TensorLike] | None) -> list[Tensor]: ...

    def parameters(self, device: Device | None) -> dict[str, Tensor]: ...

    def run(self, inputs: Mapping[str, graphc._types.TensorLike], outputs: Sequence[str]) -> list[Tensor]: ...

def _differentiate(function: Callable[..., object], arguments: Sequence[graphc._types.TensorLike]) -> tuple[list[Tensor], list[Tensor]]: ...

def stop_gradient(x: graphc._types.TensorLike) -> Tensor:
    """The same value, which every gradient treats as a constant."""

def _with_gradient(forward: Callable[..., object], backward: Callable[..., object], inputs: Sequence[graphc._types.TensorLike]) -> list[Tensor]: ...

class _Kernel:
    @property
    def name(self) -> str: ...

    def call(self, inputs: Sequence[graphc._types.TensorLike], outputs: Sequence[tuple[Sequence[int], int, bool]], grid: graphc._types.ShapeLike, constants: Mapping[str, graphc._types.TensorLike], backward: Callable[..., object] | None) -> list[Tensor]: ...

def _kernel_from_glsl(source: str, name: str, defines: Mapping[str, str]) -> _Kernel: ...

def _kernel_from_spirv(words: Sequence[int], name: str) -> _Kernel: ...

def _load_kernel(path: graphc._types.Path, defines: Mapping[str, str]) -> _Kernel: ...

def _grad_check(function: Callable[..., object], inputs: Sequence[graphc._types.TensorLike], step: float, tolerance: float, samples: int) -> float: ...

class Layers:
    """
    One pass through a network, at a prefix of names.

    A network is a function that names each layer where it uses it. Names, layouts and initial values are PyTorch's, and using a name twice shares weights.
    """

    def __init__(self, state: graphc._state.TrainingState, mode: Literal["initialize", "train", "evaluate"], precision: graphc._dtypes.DTypeLike | None = None) -> None:
        """
        With a `precision` of 16 bits, products take and give that type, while parameters and statistics stay float32.
        """

    @property
    def state(self) -> graphc._state.TrainingState:
        """A copy of the state, with the layers' changes to it so far."""

    @property
    def mode(self) -> str:
        """'initialize', 'train' or 'evaluate'."""

    @property
    def precision(self) -> graphc._dtypes.DType:
        """The type of products."""

    @overload
    def __getitem__(self, name: str) -> Layers:
        """The layers whose names start with this one and a dot."""

    @overload
    def __getitem__(self, position: int) -> Layers: ...

    __iter__: None = None

    def parameter(self, name: str, shape: graphc._types.ShapeLike | None = None, initializer: Callable[..., object] | None = None) -> Tensor:
        """
        A parameter. If it is missing, the mode 'initialize' makes it by `initializer(key, shape)`.
        """

    def key(self) -> Tensor:
        """A new random key for each call, and for each step."""

    def narrow(self, x: graphc._types.TensorLike) -> Tensor:
        """`x` in the type of products."""

    def linear(self, name: str, x: graphc._types.TensorLike, features: int, bias: bool = True) -> Tensor:
        """Maps the last axis to `features`."""

    def conv(self, name: str, x: graphc._types.TensorLike, channels: int, taps: graphc._types.ShapeLike, stride: graphc._types.ShapeLike | None = None, padding: graphc._types.ShapeLike | None = None, dilation: graphc._types.ShapeLike | None = None, groups: int = 1, bias: bool = True) -> Tensor:
        """A convolution to `channels`."""

    def conv_transpose(self, name: str, x: graphc._types.TensorLike, channels: int, taps: graphc._types.ShapeLike, stride: graphc._types.ShapeLike | None = None, padding: graphc._types.ShapeLike | None = None, dilation: graphc._types.ShapeLike | None = None, groups: int = 1, output_padding: graphc._types.ShapeLike | None = None, bias: bool = True) -> Tensor:
        """A transposed convolution to `channels`."""

    def embedding(self, name: str, indices: graphc._types.TensorLike, count: int, features: int) -> Tensor:
        """Rows of a table of `count`."""

    def batch_norm(self, name: str, x: graphc._types.TensorLike, momentum: float = 0.1, epsilon: float = 1e-05) -> Tensor:
        """Over every axis but the second."""

    def layer_norm(self, name: str, x: graphc._types.TensorLike, epsilon: float = 1e-05) -> Tensor:
        """Over the last axis."""

    def dropout(self, x: graphc._types.TensorLike, probability: float) -> Tensor:
        """In training, zeroes elements and scales the others up."""

    def attention(self, name: str, x: graphc._types.TensorLike, heads: int, causal: bool = False, mask: graphc._types.TensorLike | None = None, memory: graphc._types.TensorLike | None = None, bias: bool = True) -> Tensor:
        """
        PyTorch's `MultiheadAttention`, on [batch, positions, features]. A bool mask is true where a query may look.
        """

def cross_entropy(logits: graphc._types.TensorLike, labels: graphc._types.TensorLike, label_smoothing: float = 0.0, ignore_index: int = -100, reduction: Literal["mean", "sum", "keep"] = 'mean', axis: int = 1) -> Tensor:
    """Against integer labels, with the classes along `axis`."""

def bce_with_logits(logits: graphc._types.TensorLike, target: graphc._types.TensorLike, reduction: Literal["mean", "sum", "keep"] = 'mean') -> Tensor:
    """Binary cross-entropy of `sigmoid(logits)`."""

def mse_loss(prediction: graphc._types.TensorLike, target: graphc._types.TensorLike, reduction: Literal["mean", "sum", "keep"] = 'mean') -> Tensor:
    """The squared error."""

def l1_loss(prediction: graphc._types.TensorLike, target: graphc._types.TensorLike, reduction: Literal["mean", "sum", "keep"] = 'mean') -> Tensor:
    """The absolute error."""

def huber_loss(prediction: graphc._types.TensorLike, target: graphc._types.TensorLike, delta: float = 1.0, reduction: Literal["mean", "sum", "keep"] = 'mean') -> Tensor:
    """Half the squared error up to `delta`, and linear beyond it."""

def _trains(optimizer: graphc._optimizers.Optimizer, name: str) -> bool: ...

def _scaled(optimizer: graphc._optimizers.Optimizer, state: graphc._state.TrainingState, loss: graphc._types.TensorLike) -> Tensor: ...

def _start(optimizer: graphc._optimizers.Optimizer, state: graphc._state.TrainingState) -> graphc._state.TrainingState: ...

def _update(optimizer: graphc._optimizers.Optimizer, state: graphc._state.TrainingState, gradients: Mapping[str, graphc._types.TensorLike], rate: graphc._types.TensorLike) -> graphc._state.TrainingState: ...

def _change_rows(state: graphc._state.TrainingState, name: str, operand: graphc._types.TensorLike, appends: bool) -> graphc._state.TrainingState: ...

def _load_safetensors(path: graphc._types.Path) -> tuple[dict[str, graphc._types.Array], dict[str, str]]: ...

def _save_safetensors(path: graphc._types.Path, arrays: Mapping[str, graphc._types.TensorLike], tensors: Mapping[str, graphc._types.TensorLike], metadata: Mapping[str, str]) -> None: ...

def _save_checkpoint(path: graphc._types.Path, state: graphc._state.TrainingState, steps: int, metadata: Mapping[str, str]) -> None: ...

def _load_checkpoint(path: graphc._types.Path, device: Device | None) -> tuple[graphc._state.TrainingState, tuple[int, dict[str, str]]]: ...

def _load_weights(path: graphc._types.Path, state: graphc._state.TrainingState, allow_missing: bool) -> tuple[graphc._state.TrainingState, list[str]]: ...

class _Trainer:
    @property
    def steps(self) -> int: ...

    def names(self, arg: str, /) -> list[str]: ...

    def get(self, arg0: str, arg1: str, /) -> Tensor: ...

    def set(self, arg0: str, arg1: str, arg2: Tensor, /) -> None: ...

    def remove(self, arg0: str, arg1: str, /) -> None: ...

    def step(self, batch: Sequence[graphc._types.TensorLike], rate: float) -> list[Tensor]: ...

    def evaluate(self, batch: Sequence[graphc._types.TensorLike]) -> list[Tensor]: ...

    def save(self, path: graphc._types.Path, metadata: Mapping[str, str]) -> None: ...

    def load(self, path: graphc._types.Path) -> dict[str, str]: ...

def _make_trainer(objective: Callable[..., object], state: graphc._state.TrainingState, optimizer: graphc._optimizers.Optimizer, precision: graphc._dtypes.DTypeLike) -> _Trainer: ...

def _initialize(objective: Callable[..., object], batch: Sequence[graphc._types.TensorLike], seed: int) -> graphc._state.TrainingState: ...

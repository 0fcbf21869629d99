"""Tensors from host data, however it is laid out."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from graphc import _core
from graphc._dtypes import DType, DTypeLike, find_dtype, is_float, numpy_bfloat16, to_dtype
from graphc._types import Array, TensorLike

__all__ = ["from_dlpack", "tensor"]


def tensor(
    data: TensorLike, dtype: DTypeLike | None = None, device: _core.Device | None = None
) -> _core.Tensor:
    """A copy of an array, a number, nested lists, or host data that DLPack can export.

    It keeps its element type, except that float64 becomes float32 unless it is asked for.
    """
    wanted = None if dtype is None else to_dtype(dtype, "tensor: dtype")
    return upload(data, "tensor: data", wanted, device)


def from_dlpack(data: Any, device: _core.Device | None = None) -> _core.Tensor:
    """A copy of another library's array in host memory. Here float64 stays float64."""
    return _core._upload(data, "from_dlpack: data", False, device)


def upload(
    data: Any, what: str, dtype: DType | None = None, device: _core.Device | None = None
) -> _core.Tensor:
    """As `tensor`, with a name for `data` in errors."""
    if isinstance(data, _core.Tensor):
        # Under `jit`, a scalar may stand for a Python number, which `full` treats as one.
        result = +data if data.ndim else _core.full((), data, dtype, device)
        result = result if device is None else result.to(device)
    else:
        if dtype is not None:
            data = _converted(data, what, dtype)
        result = _core._upload(data, what, dtype is not DType.float64, device)
    return result if dtype is None else result.astype(dtype)


def as_declared(data: Any, what: str, dtype: DType, device: _core.Device | None) -> _core.Tensor:
    """For a model's input. Python's numbers have no width, but a fraction is no integer."""
    if isinstance(data, list | tuple | int | float) and (is_float(dtype) or not _has_floats(data)):
        return upload(data, what, dtype, device)
    return _core._upload(data, what, False, device)


def _has_floats(value: Any) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:
        return False
    return array.dtype.kind == "f" and array.size > 0


def _converted(data: Any, what: str, dtype: DType) -> Any:
    array, own = to_numpy(data, what)
    if own is DType.bfloat16:
        return data
    try:
        # NumPy checks that Python's integers fit only if it sees them.
        return np.asarray(data if isinstance(data, (list, tuple, int)) else array, dtype.dtype)
    except OverflowError as error:
        raise OverflowError(f"{what}: {error}") from None


def to_numpy(value: Any, what: str) -> tuple[Array, DType]:
    """An array, in any layout, and its type. bfloat16 is given by its bits."""
    exported = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    if exported and (bits := _core._bfloat16_bits(value)) is not None:
        return np.asarray(bits), DType.bfloat16
    try:
        array = np.from_dlpack(value) if exported else np.asarray(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise TypeError(f"{what} cannot be read as an array in host memory: {error}") from error
    if (dtype := find_dtype(array.dtype)) is None:
        shown = reprlib.repr(value) if array.ndim == 0 else f"an array of {array.dtype}"
        raise TypeError(f"{what} must hold bools, integers or real numbers, not {shown}")
    return (array.view(np.uint16) if dtype is DType.bfloat16 else array), dtype


def dense(value: Any, what: str, narrows: bool) -> tuple[Array, int]:
    """What the extension cannot borrow as it is: C order, aligned and in native byte order."""
    array, dtype = to_numpy(value, what)
    if narrows and dtype is DType.float64:
        dtype = DType.float32
    stored = np.uint16 if dtype is DType.bfloat16 else dtype.dtype
    result = np.asarray(array, stored, order="C")
    if dtype is DType.bool:
        result = np.asarray(result.view(np.uint8) != 0)
    # An equivalent type is kept, although it may spell out its byte order.
    return (result if result.flags.aligned else result.copy()).view(stored), dtype.value


def from_bfloat16_bits(bits: Array) -> Array:
    if numpy_bfloat16().itemsize == 2:
        return bits.view(numpy_bfloat16())
    wide = bits.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)

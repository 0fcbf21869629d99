"""Transactions, and the methods of Tensor that read it."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from graphc import _core
from graphc._arrays import tensor
from graphc._dtypes import DType
from graphc._errors import Error
from graphc._nests import tensors_of, unflatten
from graphc._types import Array, Nest, TensorLike

__all__ = ["Future", "Transaction", "eval", "read", "read_async"]


class Future:
    """Results on their way to the host. Dropping one never waits."""

    def __init__(self, nest: Nest) -> None:
        tensors, self._structure = tensors_of(nest, "read")
        self._reading = _core._read_async(tensors)
        self._arrays: list[Array] | None = None
        self._lock = threading.Lock()

    def ready(self) -> bool:
        """Whether `get` would return without waiting."""
        return self._reading.ready()

    def get(self) -> Nest:
        """What `read` would give. It waits if it must, and may be called again."""
        with self._lock:
            if self._arrays is None:
                self._arrays = self._reading.take()
        return unflatten(self._structure, self._arrays)


def read_async(*nests: Nest) -> Future:
    """As `read`, but it returns once the work is compiled and submitted."""
    return Future(nests[0] if len(nests) == 1 else nests)


def read(*nests: Nest) -> Nest:
    """NumPy arrays in place of the tensors, for one submit and one wait.

    Each argument is a tensor, or a list, tuple, dict or dataclass of them. Several give a tuple.
    """
    return read_async(*nests).get()


def eval(*nests: Nest) -> None:
    """Submits the work for these tensors, and neither waits nor reads them."""
    _core._eval(tensors_of(nests, "eval")[0])


class Transaction:
    """Collects the tensors of one read from several places."""

    def __init__(self) -> None:
        self._tensors: list[_core.Tensor] = []

    def add(self, x: TensorLike) -> int:
        """Returns the position of the tensor's value among the results."""
        self._tensors += _core._tensors([x])
        return len(self._tensors) - 1

    def __len__(self) -> int:
        return len(self._tensors)

    def read(self) -> list[Array]:
        """The values, in order."""
        return list(self.read_async().get())

    def read_async(self) -> Future:
        """A future of that list."""
        return Future(self._tensors)


def item(x: _core.Tensor) -> Any:
    if x.size != 1:
        raise ValueError(f"a tensor of shape {x.shape} is not one number")
    return x.numpy().item()


def to_list(x: _core.Tensor) -> Any:
    return x.numpy().tolist()


def to_bool(x: _core.Tensor) -> bool:
    if x.size != 1:
        raise ValueError(f"a tensor of shape {x.shape} is neither true nor false: use any or all")
    return bool(item(x))


def to_int(x: _core.Tensor) -> int:
    return int(item(x))


def to_index(x: _core.Tensor) -> int:
    if x.ndim != 0 or x.dtype.dtype.kind not in "iu":
        raise TypeError(f"a tensor of {x.dtype} and shape {x.shape} is not an integer")
    return int(item(x))


def to_float(x: _core.Tensor) -> float:
    return float(item(x))


def to_text(x: _core.Tensor) -> str:
    try:
        values = np.array2string(x.numpy(), separator=", ", prefix="tensor(")
    except Error as error:
        # It is no fault that the argument of a function has none while that is traced.
        reason = "" if "has no value" in str(error) else f": {error}"
        values = f"<no value{reason}>, shape={x.shape}"
    return f"tensor({values}, dtype={x.dtype})"


def formatted(x: _core.Tensor, spec: str) -> str:
    return format(item(x), spec) if spec else to_text(x)


def contains(x: _core.Tensor, value: Any) -> bool:
    return to_bool((x == value).any())


def reduce(x: _core.Tensor) -> tuple[Any, ...]:
    array = x.numpy()
    return tensor, (array.astype(np.float32) if x.dtype is DType.bfloat16 else array, x.dtype)


def deep_copy(x: _core.Tensor, memo: object) -> _core.Tensor:
    return +x


def to_array(x: _core.Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    if copy is False:
        raise ValueError("a tensor is on a device, so an array of it is always a copy")
    return np.asarray(x.numpy(), dtype)


def to_dlpack(x: _core.Tensor, *, copy: bool | None = None, **options: Any) -> Any:
    if copy is False:
        raise BufferError("a tensor is on a device, so its export is always a copy")
    exported: Any = _core._export(x)
    return exported.__dlpack__(**options)


def dlpack_device(x: _core.Tensor) -> tuple[int, int]:
    host = 1
    return host, 0

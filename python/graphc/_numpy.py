"""NumPy's own functions and operators on tensors, and its rule for `+=`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphc import _core
from graphc._dtypes import DType, is_float

# `array + tensor` arrives as a ufunc, and is left to the tensor.
_REFLECTED = {
    getattr(np, ufunc): f"__{method}__"
    for ufunc, method in {
        **{"add": "radd", "subtract": "rsub", "multiply": "rmul", "divide": "rtruediv"},
        **{"floor_divide": "rfloordiv", "remainder": "rmod", "power": "rpow", "matmul": "rmatmul"},
        **{"bitwise_and": "rand", "bitwise_or": "ror", "bitwise_xor": "rxor"},
        **{"left_shift": "rlshift", "right_shift": "rrshift", "equal": "eq", "not_equal": "ne"},
        **{"less": "gt", "less_equal": "ge", "greater": "lt", "greater_equal": "le"},
    }.items()
}

# NumPy would call the tensor's method of the same name, with `out` and `dtype`.
_REDUCTIONS = {np.sum, np.prod, np.mean, np.var, np.min, np.max, np.amin, np.amax, np.all, np.any}


def _is_tensor(value: Any) -> bool:
    return isinstance(value, _core.Tensor)


def _on_host(value: Any) -> Any:
    return value.numpy() if _is_tensor(value) else value


def array_ufunc(x: _core.Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **named: Any) -> Any:
    if method == "__call__" and not named and ufunc in _REFLECTED and not _is_tensor(inputs[0]):
        return getattr(x, _REFLECTED[ufunc])(inputs[0])
    # NumPy would write to a copy.
    if any(map(_is_tensor, inputs[:1] if method == "at" else named.get("out", ()))):
        return NotImplemented
    named = {name: _on_host(value) for name, value in named.items()}
    return getattr(ufunc, method)(*map(_on_host, inputs), **named)


def array_function(
    x: _core.Tensor,
    function: Callable[..., Any],
    types: Any,
    arguments: tuple[Any, ...],
    named: Mapping[str, Any],
) -> Any:
    if function in _REDUCTIONS:
        arguments = (*map(_on_host, arguments[:1]), *arguments[1:])
    # This does what NumPy would do without the protocol.
    return np.empty(0).__array_function__(function, (), arguments, named)


def _casts_in_place(source: DType, target: DType) -> bool:
    return is_float(target) or (
        not is_float(source) and np.can_cast(source.dtype, target.dtype, "same_kind")
    )


def in_place(x: _core.Tensor, result: _core.Tensor) -> _core.Tensor:
    """The new value of `x` after an operator such as `+=`. It keeps its shape and type."""
    if result.shape != x.shape:
        error: type[Exception] = ValueError
    elif not _casts_in_place(result.dtype, x.dtype):
        error = TypeError
    else:
        return result.astype(x.dtype)
    raise error(
        f"a result of {result.dtype}{list(result.shape)} cannot be stored in a tensor of "
        f"{x.dtype}{list(x.shape)}: write x = x + y, not x += y"
    )

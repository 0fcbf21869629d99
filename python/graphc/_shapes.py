"""Operations whose arguments NumPy spells in several ways."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from graphc import _core
from graphc._types import TensorLike

__all__ = ["einsum", "pad", "split"]


def einsum(equation: str, *operands: TensorLike) -> _core.Tensor:
    """Einstein summation. The operands are contracted from left to right."""
    return _core._einsum(equation, operands)


def pad(
    x: TensorLike,
    pad_width: int | Sequence[int] | Sequence[Sequence[int]],
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    constant_values: TensorLike = 0,
) -> _core.Tensor:
    """Pads by one amount, by one `(before, after)`, or by such a pair for each axis."""
    (whole,) = _core._tensors([x])
    try:
        before, after = np.broadcast_to(pad_width, (whole.ndim, 2)).T.tolist()
    except ValueError:
        raise ValueError(f"pad: {pad_width} is not a pair for each axis of {whole.shape}") from None
    return _core._pad(whole, before, after, mode, constant_values)


def split(
    x: TensorLike, indices_or_sections: int | Sequence[int], axis: int = 0
) -> list[_core.Tensor]:
    """Cuts an axis into that many equal parts, or at a list of positions."""
    sections: Any = indices_or_sections
    if np.ndim(sections) == 0:
        return _core._split(x, operator.index(sections), axis)
    (whole,) = _core._split(x, 1, axis)
    leading = [slice(None)] * (axis % whole.ndim)
    ends = itertools.pairwise([None, *np.asarray(sections).tolist(), None])
    return [_core._slice(whole, [*leading, slice(*pair)]) for pair in ends]


def reshape_method(x: _core.Tensor, *shape: Any) -> _core.Tensor:
    return _core.reshape(x, shape[0] if len(shape) == 1 else shape)


def transpose_method(x: _core.Tensor, *axes: Any) -> _core.Tensor:
    return _core.transpose(x, axes[0] if len(axes) == 1 else axes or None)

"""Floats as 4- or 8-bit codes, each of which stands for `(code - zero_point) * scale`."""

from __future__ import annotations

import dataclasses
from typing import Any

from graphc import _core
from graphc._types import Array, TensorLike

__all__ = ["Quantized", "dequantize", "quantize"]


@dataclasses.dataclass(frozen=True, eq=False)
class Quantized:
    """Three tensors, or after `read` three arrays. `map_nest(tensor, x)` uploads those again.

    Any operation takes it for its floats. `matmul`, `conv` and `take` unpack it in their kernel.
    """

    codes: Any
    """uint8. Codes of 4 bits share a byte along the last axis, the low bits first."""
    scales: Any
    zero_points: Any
    shape: tuple[int, ...]
    """Of the floats."""
    bits: int = 8
    block_axis: int = 0
    block_size: int = 0

    @property
    def T(self) -> _core.Tensor:
        """The floats with their axes reversed, as in `x @ weight.T`."""
        return self._as_tensor().T

    def _parts(self) -> dict[str, Any]:
        return {"codes": self.codes, "scales": self.scales, "zero_points": self.zero_points}

    def _layout(self) -> tuple[Any, int, int, int]:
        return self.shape, self.bits, self.block_axis, self.block_size

    def _as_tensor(self) -> _core.Tensor:
        return _core._dequantize(self._parts(), *self._layout())


def quantize(
    x: TensorLike, bits: int = 8, axis: int | None = None, block_size: int = 0
) -> Quantized:
    """Spreads each group's range, extended to zero, over all codes.

    Without an `axis` there is one group. With one there is a group for each of its positions, or
    with a `block_size` for each run of that many along it.
    """
    (codes, scales, zero_points), layout = _core._quantize(x, bits, axis, block_size)
    block_axis, block_size, *shape = layout
    return Quantized(codes, scales, zero_points, tuple(shape), bits, block_axis, block_size)


def dequantize(x: Quantized) -> _core.Tensor | Array:
    """The floats, of the type of the scales: a tensor of tensors, and an array of arrays."""
    if isinstance(x.codes, _core.Tensor):
        return x._as_tensor()
    return _core._dequantize_arrays(x._parts(), *x._layout())

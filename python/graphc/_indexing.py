"""NumPy's indexing, as a slice followed by one gather or scatter.

For `x[1:, [0, 2], None, 3]`, the view gets an axis for the `None`, the slice takes `1:` and `3:4`,
and the axes that arrays index are moved together and merged, so that one flat index serves.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphc import _core
from graphc._arrays import to_numpy, upload
from graphc._dtypes import DType, is_float

_WHOLE = slice(None)


def _normalized(entry: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an array or tensor of integers or bools."""
    if entry is None or entry is Ellipsis or type(entry) in (slice, int):
        return entry
    if isinstance(entry, _core.Tensor):
        dtype = entry.dtype
    elif isinstance(entry, (list, tuple)) and np.size(entry) == 0:
        return np.asarray(entry, np.int64)
    else:
        try:
            entry, dtype = to_numpy(entry, "an index")
        except TypeError as error:
            raise IndexError(str(error)) from None
    if is_float(dtype):
        raise IndexError(f"an index must hold integers or bools, not {dtype}")
    return entry


def _is_mask(entry: Any) -> bool:
    return hasattr(entry, "dtype") and DType.bool == entry.dtype


def _axes_used(entry: Any) -> int:
    return 0 if entry is None or entry is Ellipsis else entry.ndim if _is_mask(entry) else 1


def _check_mask(mask: Any, shape: tuple[int, ...], axis: int) -> None:
    if mask.shape != shape[axis : axis + mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit axis {axis} of {shape}")


def _check_range(least: int, greatest: int, shape: tuple[int, ...], axis: int) -> None:
    for position in (least, greatest):
        if not -shape[axis] <= position < shape[axis]:
            raise IndexError(f"index {position} is out of range for axis {axis} of {shape}")


class _Selection:
    """What a key selects from a tensor of some shape."""

    def __init__(self, shape: tuple[int, ...], key: Any) -> None:
        entries = [_normalized(entry) for entry in (key if isinstance(key, tuple) else (key,))]
        spare = len(shape) - sum(map(_axes_used, entries))
        ellipses = sum(entry is Ellipsis for entry in entries)
        if ellipses > 1:
            raise IndexError("an index can have only one ellipsis")
        if spare < 0:
            raise IndexError(f"there are {len(shape) - spare} indices for the shape {shape}")

        # These three have an item for each axis of the view. An int leaves its axis with extent 1.
        self.view: list[int] = []
        self.slices: list[slice] = []
        self.extents: list[int] = []
        # The view's axes that arrays index, and those that stay in the result.
        self.arrays: dict[int, Any] = {}
        self.kept: list[int] = []

        axis, advanced, kept_before = 0, [], 0
        for place, entry in enumerate(entries if ellipses else [*entries, Ellipsis]):
            if entry is None:
                self._keep(1)
            elif entry is Ellipsis:
                for extent in shape[axis : axis + spare]:
                    self._keep(extent)
                axis += spare
            elif isinstance(entry, slice):
                self._keep(shape[axis], entry)
            else:
                kept_before = len(self.kept)
                advanced.append(place)
                self._pick(entry, shape, axis)
            axis += _axes_used(entry)
        # The arrays' axes stay in place only if nothing stands between them.
        adjacent = not advanced or advanced[-1] - advanced[0] < len(advanced)
        self.position = kept_before if adjacent else 0

    def _add(self, extent: int, part: slice) -> int:
        self.view.append(extent)
        self.slices.append(slice(*[_bound(end) for end in (part.start, part.stop, part.step)]))
        self.extents.append(len(range(extent)[self.slices[-1]]))
        return len(self.view) - 1

    def _keep(self, extent: int, part: slice = _WHOLE) -> None:
        self.kept.append(self._add(extent, part))

    def _pick(self, entry: Any, shape: tuple[int, ...], axis: int) -> None:
        if _is_mask(entry):
            _check_mask(entry, shape, axis)
            # The result's shape depends on the mask, so a tensor is read here.
            mask = np.atleast_1d(np.asarray(entry))
            for extent, positions in zip(mask.shape, mask.nonzero(), strict=True):
                self.arrays[self._add(extent, _WHOLE)] = positions
        elif isinstance(entry, _core.Tensor):
            self.arrays[self._add(shape[axis], _WHOLE)] = entry
        elif np.ndim(entry) == 0:
            _check_range(int(entry), int(entry), shape, axis)
            start = int(entry) % shape[axis]
            self._add(shape[axis], slice(start, start + 1))
        else:
            if entry.size:
                _check_range(int(entry.min()), int(entry.max()), shape, axis)
            positions = entry.astype(np.int64) % max(shape[axis], 1)
            self.arrays[self._add(shape[axis], _WHOLE)] = positions

    @property
    def is_whole(self) -> bool:
        return all(part == _WHOLE for part in self.slices)

    @property
    def kept_shape(self) -> list[int]:
        return [self.extents[axis] for axis in self.kept]

    @property
    def order(self) -> list[int]:
        """The view's axes, with those of the arrays and the ints together."""
        picked = [axis for axis in range(len(self.view)) if axis not in self.kept]
        return self.kept[: self.position] + picked + self.kept[self.position :]

    def cut(self, x: _core.Tensor) -> _core.Tensor:
        view = _reshaped(x, self.view)
        return view if self.is_whole else _core._slice(view, self.slices)

    def merged(self, x: _core.Tensor) -> _core.Tensor:
        """The slice, with one axis at `position` for all that the arrays index."""
        shape = self.kept_shape
        shape.insert(self.position, math.prod(self.view[axis] for axis in self.arrays))
        return _reshaped(_core.transpose(self.cut(x), self.order), shape)

    def unmerged(self, x: _core.Tensor) -> _core.Tensor:
        order = self.order
        return _core.transpose(
            _reshaped(x, [self.extents[axis] for axis in order]), np.argsort(order).tolist()
        )

    def flat_index(self, device: _core.Device, writes: bool) -> _core.Tensor:
        """Positions along the merged axis. As a tensor's values are not known here, those out of
        range are clamped for a read, and left out of range for a write."""
        shapes = [array.shape for array in self.arrays.values()]
        try:
            np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"indices of the shapes {shapes} do not broadcast") from None
        flat: Any = 0
        inside: Any = None
        for axis, index in self.arrays.items():
            extent = self.view[axis]
            if isinstance(index, _core.Tensor):
                if len(self.arrays) == 1:
                    return index
                index = index.astype(DType.int64)
                index = _core.where(index < 0, index + extent, index)
                fits = (index >= 0) & (index < extent)
                inside = fits if inside is None else inside & fits
                index = _core.clip(index, 0, extent - 1)
            flat = flat * extent + index
        result = upload(flat, "an index", DType.int32, device)
        return _core.where(inside, result, 2**31 - 1) if writes and inside is not None else result


def _bound(end: Any) -> int | None:
    return None if end is None else operator.index(end)


def _reshaped(x: _core.Tensor, shape: list[int]) -> _core.Tensor:
    return x if x.shape == tuple(shape) else _core.reshape(x, shape)


def _fitted(value: Any, x: _core.Tensor, shape: list[int]) -> _core.Tensor:
    """`value` with the type of `x`, broadcast to `shape`."""
    if not isinstance(value, (_core.Tensor, int, float)):
        value = upload(value, "the assigned value", x.dtype, x.device)
    if isinstance(value, _core.Tensor):
        extra = value.ndim - len(shape)
        if extra > 0 and value.shape[:extra] == (1,) * extra:
            value = _core.reshape(value, value.shape[extra:])
        try:
            fits = np.broadcast_shapes(value.shape, shape) == tuple(shape)
        except ValueError:
            fits = False
        if not fits:
            raise ValueError(f"cannot assign the shape {value.shape} to the shape {tuple(shape)}")
    return _core.full(shape, value, x.dtype, x.device)


def get_item(x: _core.Tensor, key: Any) -> _core.Tensor:
    selection = _Selection(x.shape, key)
    if not selection.arrays:
        return +_reshaped(selection.cut(x), selection.kept_shape)
    index = selection.flat_index(x.device, writes=False)
    return _core.take(selection.merged(x), index, selection.position)


def with_item(x: _core.Tensor, key: Any, value: Any) -> _core.Tensor:
    is_scalar = getattr(value, "ndim", None) == 0 or isinstance(value, (int, float))
    if isinstance(key, _core.Tensor) and _is_mask(key) and is_scalar:
        # This needs no read of the mask, and so can be traced.
        _check_mask(key, x.shape, 0)
        mask = _reshaped(key, [*key.shape, *[1] * (x.ndim - key.ndim)])
        return _core.where(mask, _fitted(value, x, []), x)

    selection = _Selection(x.shape, key)
    shape = selection.kept_shape
    if selection.arrays:
        index = selection.flat_index(x.device, writes=True)
        shape[selection.position : selection.position] = index.shape
        updates = _fitted(value, x, shape)
        part = selection.unmerged(
            _core.scatter(selection.merged(x), index, updates, selection.position)
        )
    else:
        part = _reshaped(_fitted(value, x, shape), selection.extents)
    if not selection.is_whole:
        part = _core.slice_update(_reshaped(x, selection.view), selection.slices, part)
    return _reshaped(part, list(x.shape))


def rows(x: _core.Tensor) -> Iterator[_core.Tensor]:
    return (x[row] for row in range(len(x)))

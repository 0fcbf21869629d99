"""Takes nests apart: lists, tuples, dicts and dataclasses that hold tensors."""

from __future__ import annotations

import dataclasses
import enum
import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from graphc import _core
from graphc._types import Nest

__all__ = ["leaves", "map_nest"]

# None stands for a tensor, `(value,)` for a plain value, and anything else is
# `(type, its serial, keys or None, [children])`. Its `repr` tells structures apart.
Structure: TypeAlias = Any

_PLAIN = (type(None), bool, int, float, str, bytes, enum.Enum, np.dtype)


# Classes may share a name, and a new one may get the id of one that is gone.
_serials: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()
_new_serial = itertools.count(1).__next__


def _serial(kind: type) -> int:
    if kind is dict or kind is list or kind is tuple:
        return 0
    return _serials.get(kind) or _serials.setdefault(kind, _new_serial())


def flatten(nest: Nest, found: list[Any], what: str, numbers: tuple[type, ...] = ()) -> Structure:
    """Appends the tensors and arrays to `found`, and any instance of `numbers`."""
    kind = type(nest)
    if kind is _core.Tensor or isinstance(nest, numbers):
        return found.append(nest)
    keys, children = None, nest
    if isinstance(nest, Mapping):
        kind = OrderedDict if kind is OrderedDict else dict
        keys, children = tuple(nest), nest.values()
        if not all(isinstance(key, (*_PLAIN, tuple)) for key in keys):
            raise TypeError(f"{what}: the keys of a dict must be strings or numbers")
    elif kind is list or kind is tuple or (isinstance(nest, tuple) and hasattr(nest, "_make")):
        pass
    elif isinstance(nest, _PLAIN):
        return (nest,)
    elif dataclasses.is_dataclass(kind):
        keys = tuple(field.name for field in dataclasses.fields(nest))
        children = [getattr(nest, key) for key in keys]
    elif hasattr(nest, "__array__") or hasattr(nest, "__dlpack__"):
        return found.append(nest)
    else:
        raise TypeError(
            f"{what}: a {kind.__name__} is not a tensor, a number, a string, or a list, tuple, "
            "dict or dataclass of those"
        )
    return kind, _serial(kind), keys, [flatten(child, found, what, numbers) for child in children]


def unflatten(structure: Structure, values: Iterable[Any]) -> Nest:
    return _build(structure, iter(values))


def _build(structure: Structure, values: Iterator[Any]) -> Nest:
    if structure is None:
        return next(values)
    if len(structure) == 1:
        return structure[0]
    kind, _, keys, children = structure
    items = [_build(child, values) for child in children]
    if keys is None:
        return kind(items) if kind is list or kind is tuple else kind._make(items)
    if kind is dict or kind is OrderedDict:
        return kind(zip(keys, items, strict=True))
    instance = object.__new__(kind)
    for key, item in zip(keys, items, strict=True):
        object.__setattr__(instance, key, item)
    return instance


def tensors_of(nest: Nest, what: str) -> tuple[list[_core.Tensor], Structure]:
    """As `flatten`, with arrays uploaded."""
    found: list[Any] = []
    structure = flatten(nest, found, what)
    return _core._tensors(found), structure


def leaves(nest: Nest) -> list[Any]:
    """The tensors and arrays in a nest, in order."""
    found: list[Any] = []
    flatten(nest, found, "leaves")
    return found


def map_nest(function: Callable[..., Any], nest: Nest, *others: Nest) -> Nest:
    """A nest of `function(tensor, ...)` for the tensors of nests that have one structure."""
    columns: list[list[Any]] = [[] for _ in range(1 + len(others))]
    first, *rest = map(flatten, (nest, *others), columns, ["map_nest"] * len(columns))
    if any(structure != first for structure in rest):
        raise ValueError("map_nest: the nests differ in their lengths, keys or order of keys")
    return unflatten(first, map(function, *columns))

"""Takes nests apart: lists, tuples, dicts and dataclasses that hold tensors."""

from __future__ import annotations

import dataclasses
import enum
import functools
import itertools
import types
import weakref
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from graphc import _core
from graphc._types import Nest

__all__ = ["leaves", "map_nest"]

# None stands for a tensor, `(value, what its repr may hide)` for a plain value, and anything else
# is `(type, its serial, keys or None, [children], other attributes)`. Its `repr` tells structures
# apart.
Structure: TypeAlias = Any

_PLAIN = (type(None), bool, int, float, str, bytes, enum.Enum, np.dtype)
_BUILT_IN = {type(None), bool, int, float, str, bytes, dict, list, tuple}
# The other attributes of a dict that is its own `__dict__`.
_ITEMS_ARE_ATTRIBUTES: list[tuple[str, Structure]] = [("__dict__", (None, None))]


# Classes may share a name, and a new one may get the id of one that is gone.
_serials: weakref.WeakKeyDictionary[type, int] = weakref.WeakKeyDictionary()
_new_serial = itertools.count(1).__next__


def _serial(kind: type) -> int:
    if kind in _BUILT_IN:
        return 0
    return _serials.get(kind) or _serials.setdefault(kind, _new_serial())


def is_number(value: Any, kinds: tuple[type, ...]) -> bool:
    """Whether a tensor may stand for it. A member of an enum is told by its identity."""
    return isinstance(value, kinds) and not isinstance(value, bool | enum.Enum) and not _own(value)


def _own(instance: Any) -> dict[str, Any]:
    """The attributes that an instance has beyond its class's, less those that it can recompute."""
    kind = type(instance)
    if kind in _BUILT_IN:
        return {}
    own = dict(getattr(instance, "__dict__", ()))
    for base in kind.__mro__:
        for name, member in vars(base).items() if vars(base).get("__slots__") else ():
            if isinstance(member, types.MemberDescriptorType) and hasattr(instance, name):
                own[name] = getattr(instance, name)
    # `Generic` notes the type's arguments.
    own.pop("__orig_class__", None)
    return {
        name: value
        for name, value in own.items()
        if not isinstance(getattr(kind, name, None), functools.cached_property)
    }


def _extras(nest: Any, fields: Iterable[str], what: str) -> list[tuple[str, Structure]]:
    """Attributes that are neither fields nor items. A tensor among them may be derived from
    those, or be one of them again, and a gradient would miss that."""
    if getattr(nest, "__dict__", None) is nest:
        return _ITEMS_ARE_ATTRIBUTES
    extras = []
    own = _own(nest)
    for name in sorted(own.keys() - fields):
        found: list[Any] = []
        place = f"{what}: the attribute {name!r} of a {type(nest).__name__}"
        extras.append((name, flatten(own[name], found, place)))
        if found:
            raise TypeError(f"{place} holds a tensor, which only a field or an item may")
    return extras


def _plain(value: Any, what: str) -> Structure:
    kind = type(value)
    if kind in _BUILT_IN:
        return value, None
    if isinstance(value, enum.Enum):
        return value, (_serial(kind), value._name_, value._value_)
    if _own(value):
        raise TypeError(f"{what}: a {kind.__name__} has attributes, unlike a number or a string")
    # NumPy's numbers equal Python's.
    return value, None if isinstance(value, np.generic | np.dtype) else _serial(kind)


def flatten(nest: Nest, found: list[Any], what: str, numbers: tuple[type, ...] = ()) -> Structure:
    """Appends the tensors and arrays to `found`, and any instance of `numbers`."""
    kind = type(nest)
    if kind is _core.Tensor or (numbers and is_number(nest, numbers)):
        return found.append(nest)
    keys, children = None, nest
    fields: tuple[str, ...] = ()
    if isinstance(nest, Mapping):
        if not isinstance(nest, dict) or isinstance(nest, defaultdict):
            kind, nest = dict, dict(nest.items())
        # As they are stored, since a subclass's own lookup is applied again to the copy.
        base = _base_of(kind)
        keys, children = tuple(base.keys(nest)), base.values(nest)
        if not all(isinstance(key, (*_PLAIN, tuple)) for key in keys):
            raise TypeError(f"{what}: the keys of a dict must be strings or numbers")
    elif kind is list or kind is tuple or (isinstance(nest, tuple) and hasattr(nest, "_make")):
        pass
    elif isinstance(nest, _PLAIN):
        return _plain(nest, what)
    elif dataclasses.is_dataclass(kind):
        keys = fields = tuple(field.name for field in dataclasses.fields(nest))
        children = [getattr(nest, key) for key in keys]
    elif hasattr(nest, "__array__") or hasattr(nest, "__dlpack__"):
        return found.append(nest)
    else:
        raise TypeError(
            f"{what}: a {kind.__name__} is not a tensor, a number, a string, or a list, tuple, "
            "dict or dataclass of those"
        )
    children = [flatten(child, found, what, numbers) for child in children]
    extras = () if kind in _BUILT_IN else _extras(nest, fields, what)
    return kind, _serial(kind), keys, children, extras


def _base_of(kind: type) -> Any:
    return OrderedDict if issubclass(kind, OrderedDict) else dict


def unflatten(structure: Structure, values: Iterable[Any]) -> Nest:
    return _build(structure, iter(values))


def _build(structure: Structure, values: Iterator[Any]) -> Nest:
    if structure is None:
        return next(values)
    if len(structure) == 2:
        return structure[0]
    kind, _, keys, children, extras = structure
    items = [_build(child, values) for child in children]
    if kind is list or kind is tuple:
        return kind(items)
    if kind is dict:
        return dict(zip(keys, items, strict=True))
    # No constructor runs, as it may take other arguments or change them.
    attributes = [(name, _build(extra, values)) for name, extra in extras]
    if keys is None:
        instance = kind._make(items)
    elif issubclass(kind, dict):
        base = _base_of(kind)
        instance = base.__new__(kind)
        for key, item in zip(keys, items, strict=True):
            base.__setitem__(instance, key, item)
        if extras == _ITEMS_ARE_ATTRIBUTES:
            attributes = [("__dict__", instance)]
    else:
        instance = object.__new__(kind)
        attributes += zip(keys, items, strict=True)
    for name, value in attributes:
        object.__setattr__(instance, name, value)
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
        raise ValueError(
            "map_nest: the nests differ in their lengths, keys, order of keys, classes, "
            "or values that are no tensors"
        )
    return unflatten(first, map(function, *columns))

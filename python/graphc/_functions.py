"""Functions of functions."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from graphc import _core
from graphc._inspection import notebook_picture
from graphc._nests import Structure, flatten, is_number, tensors_of, unflatten

__all__ = ["Jitted", "jit"]

Result = TypeVar("Result")


def _flatten_argument(value: Any, found: list[Any], what: str) -> Structure:
    if is_number(value, (int, float)):
        return found.append(value)
    return flatten(value, found, what)


class Jitted(Generic[Result]):
    """What `jit` returns. In a notebook it shows the kernels of its latest trace."""

    def __init__(self, function: Callable[..., Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._traces = _core._Traces()
        # By their `repr`, which is all that the traces keep.
        self._results: dict[str, Structure] = {}
        self._latest: tuple[list[Any], list[str], list[Structure]] | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Result:
        found: list[Any] = []
        values = (*arguments, *named.values())
        structures = [_flatten_argument(value, found, "jit") for value in values]
        tensors, result = self._replay(found, list(named), structures)
        return unflatten(self._results[result], tensors)  # type: ignore[no-any-return]

    def _replay(
        self, found: list[Any], names: list[str], structures: list[Structure]
    ) -> tuple[list[_core.Tensor], str]:
        def trace(placeholders: list[_core.Tensor]) -> tuple[list[_core.Tensor], str]:
            recipes = [
                given if isinstance(given, (int, float)) else (x.shape, x.dtype, x.device)
                for given, x in zip(found, placeholders, strict=True)
            ]
            remaining = iter(placeholders)
            values = [unflatten(structure, remaining) for structure in structures]
            count = len(values) - len(names)
            named = dict(zip(names, values[count:], strict=True))
            tensors, structure = tensors_of(self._function(*values[:count], **named), "jit")
            self._results[repr(structure)] = structure
            self._latest = recipes, names, structures
            return tensors, repr(structure)

        return self._traces.call(found, repr((names, structures)), trace)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Result]:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...] | str:
        # As a decorator it has taken the function's name, and is found by that.
        name = getattr(self._function, "__qualname__", "")
        is_decorator = getattr(self._function, "__globals__", {}).get(name) is self
        return name if is_decorator else (Jitted, (self._function,))

    def _repr_html_(self) -> str | None:
        if self._latest is None:
            return None
        recipes, names, structures = self._latest
        found = [_core.zeros(*recipe) if type(recipe) is tuple else recipe for recipe in recipes]
        _core._eval([x for x in found if isinstance(x, _core.Tensor)])
        return notebook_picture(lambda: self._replay(found, names, structures)[0])


def jit(function: Callable[..., Result]) -> Jitted[Result]:
    """Traces `function` once for each set of types, shapes and structures, and then replays it.

    It takes and returns tensors, or lists, tuples, dicts and dataclasses of them. A number that is
    an argument by itself arrives as a tensor, and so may vary for free. Other numbers, bools,
    enums and strings arrive as they are, and a new value traces again. What the function captures
    keeps its value from when it was traced. Assigning to an argument does not reach the caller.
    """
    if not callable(function):
        raise TypeError(f"jit needs a function, not {function!r}")
    return Jitted(function)

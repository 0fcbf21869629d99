"""Names for the types in signatures."""

import os
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy.typing as npt

Path: TypeAlias = str | os.PathLike[str]
Array: TypeAlias = npt.NDArray[Any]
# A tensor has `__array__`, and so is among these.
TensorLike: TypeAlias = npt.ArrayLike
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
# A tensor, or lists, tuples, dicts and dataclasses that hold some.
Nest: TypeAlias = Any

"""Element types."""

import enum
import functools
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

__all__ = [
    *("DType", "bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64"),
]


class DType(enum.Enum):
    """An element type. It equals NumPy's type of the same name, and NumPy takes it as one."""

    # The values are those of the C++ API.
    bool = 0
    int8 = 1
    int16 = 2
    int32 = 3
    int64 = 4
    uint8 = 5
    uint16 = 6
    uint32 = 7
    uint64 = 8
    float16 = 9
    bfloat16 = 10
    float32 = 11
    float64 = 12

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the arrays that reads give."""
        return numpy_bfloat16() if self is DType.bfloat16 else np.dtype(self.name)

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return 2 if self is DType.bfloat16 else self.dtype.itemsize

    def __eq__(self, other: object) -> Any:
        return self is find_dtype(other)

    def __hash__(self) -> int:
        return self._value_

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__


DTypeLike: TypeAlias = DType | npt.DTypeLike

bool_, float16, bfloat16 = DType.bool, DType.float16, DType.bfloat16
float32, float64 = DType.float32, DType.float64
int8, int16, int32, int64 = DType.int8, DType.int16, DType.int32, DType.int64
uint8, uint16, uint32, uint64 = DType.uint8, DType.uint16, DType.uint32, DType.uint64

_BY_NAME = dict(DType.__members__) | {"f16": float16, "bf16": bfloat16, "f32": float32}


@functools.cache
def numpy_bfloat16() -> np.dtype[Any]:
    """NumPy has no such type of its own, but float32 holds every value."""
    try:
        import ml_dtypes
    except ImportError:
        return np.dtype(np.float32)
    found: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return found


def find_dtype(value: Any) -> DType | None:
    if isinstance(value, DType):
        return value
    if value is float:
        return float32
    if isinstance(value, str) and value in _BY_NAME:
        return _BY_NAME[value]
    try:
        return None if value is None else _BY_NAME.get(np.dtype(value).name)
    except (TypeError, ValueError):
        return None


def to_dtype(value: Any, what: str = "dtype") -> DType:
    if (found := find_dtype(value)) is None:
        raise TypeError(f"{what} must be one of {list(DType)}, not {value!r}")
    return found


def is_float(dtype: DType) -> bool:
    return dtype.value >= float16.value

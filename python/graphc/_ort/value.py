"""OrtValue: a tensor that may be overwritten, in host memory or on a device."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphc import _core
from graphc._arrays import from_bfloat16_bits, to_numpy
from graphc._dtypes import DType, to_dtype
from graphc._types import Array

__all__ = ["OrtValue"]

# The members of ONNX's TensorProto.DataType.
_ONNX_CODES = dict(zip(DType, (9, 3, 5, 6, 7, 2, 4, 12, 13, 10, 16, 1, 11), strict=True))
_ONNX_NAMES = {DType.float32: "float", DType.float64: "double"}

# Values on a device, by what `data_ptr` gave for them.
_by_pointer: weakref.WeakValueDictionary[int, OrtValue] = weakref.WeakValueDictionary()


def type_string(dtype: DType) -> str:
    return f"tensor({_ONNX_NAMES.get(dtype, dtype.name)})"


def element_dtype(element_type: Any) -> DType:
    """Of a NumPy type, or of a member of TensorProto.DataType."""
    for dtype, code in _ONNX_CODES.items():
        if isinstance(element_type, int) and element_type == code:
            return dtype
    return to_dtype(element_type, "element_type")


def _stored(dtype: DType) -> np.dtype[Any]:
    return np.dtype(np.uint16) if dtype is DType.bfloat16 else dtype.dtype


class OrtValue:
    """A tensor for `IOBinding`. Every device type but "cpu" means graphc's device.

    An output stays on the device until its memory is asked for, whatever its device type.
    """

    def __init__(self, data: _core.Tensor | Array, dtype: DType, device_type: str) -> None:
        # An array may be the caller's, and holds bfloat16 by its bits.
        self._data = data
        self._dtype = dtype
        self._device_type = device_type.lower()

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Any, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """On the "cpu" it shares the array's memory. Otherwise it is a copy on the device."""
        if isinstance(numpy_obj, _core.Tensor):
            return cls(+numpy_obj, numpy_obj.dtype, device_type)
        array, dtype = to_numpy(numpy_obj, "ortvalue_from_numpy: the array")
        value = cls(array, dtype, device_type)
        if value._device_type != "cpu":
            value._data = value._tensor(_core.Device())
        return value

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> OrtValue:
        """The array's bits as another type of the same width, such as bfloat16."""
        dtype = element_dtype(onnx_element_type)
        if data.itemsize != dtype.itemsize:
            raise ValueError(f"the elements of {data.dtype} and {dtype} differ in width")
        return cls(data.view(_stored(dtype)), dtype, "cpu")

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        """Zeros, for an output to overwrite."""
        dtype = element_dtype(element_type)
        on_host = device_type.lower() == "cpu"
        zeros = np.zeros(shape, _stored(dtype)) if on_host else _core.zeros(shape, dtype)
        return cls(zeros, dtype, device_type)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """Another library's array in host memory."""
        return cls.ortvalue_from_numpy(data)

    @classmethod
    def _at(cls, pointer: int, device_type: str, dtype: DType, shape: Sequence[int]) -> OrtValue:
        """The value whose memory starts at `pointer`. On a device it may have another shape."""
        size = math.prod(shape) * dtype.itemsize
        if size == 0:
            return cls(np.zeros(shape, _stored(dtype)), dtype, device_type)
        if (known := _by_pointer.get(pointer)) is not None:
            if known._dtype is not dtype or known.tensor_size_in_bytes() < size:
                raise ValueError(f"{dtype}{list(shape)} does not fit {known}")
            return known
        if device_type.lower() != "cpu" or not pointer:
            raise ValueError(
                f"{pointer!r} is not the data_ptr() of an OrtValue on {device_type!r}. Vulkan "
                "cannot use CUDA's memory: bind an array on the cpu, or an OrtValue"
            )
        memory = memoryview((ctypes.c_char * size).from_address(pointer))
        return cls(np.frombuffer(memory, _stored(dtype)).reshape(shape), dtype, "cpu")

    def _tensor(self, device: _core.Device) -> _core.Tensor:
        if isinstance(self._data, _core.Tensor):
            self._data = self._data.to(device)
            return self._data
        result = _core._upload(self._data, "an OrtValue", False, device)
        return _core.bitcast(result, self._dtype) if self._dtype is DType.bfloat16 else result

    def _bits(self, array: Array) -> Array:
        """What a read gave, as `_data` holds it."""
        if self._dtype is not DType.bfloat16 or array.itemsize == 2:
            return array.view(_stored(self._dtype))
        return np.asarray(array.view(np.uint32) >> 16, np.uint16)

    def _host(self) -> Array:
        if not isinstance(self._data, _core.Tensor):
            return self._data
        array = self._bits(self._data.numpy())
        if self._device_type == "cpu":
            self._data = array
        return array

    def numpy(self) -> Array:
        """The value's own memory on the "cpu", and otherwise a copy."""
        return from_bfloat16_bits(self._host()) if self._dtype is DType.bfloat16 else self._host()

    def tensor(self) -> _core.Tensor:
        """The value as it is now, for graphc's tensor functions."""
        return +self._data if isinstance(self._data, _core.Tensor) else self._tensor(_core.Device())

    def update_inplace(self, data: Any) -> None:
        """Overwrites it with an array or OrtValue of the same type and shape."""
        new = data if isinstance(data, OrtValue) else OrtValue.ortvalue_from_numpy(data)
        if new._dtype is not self._dtype or math.prod(new.shape()) != math.prod(self.shape()):
            raise ValueError(f"update_inplace: {new} does not fit {self}")
        if isinstance(self._data, _core.Tensor):
            self._data = new._tensor(self._data.device).reshape(self._data.shape)
        else:
            self._data[...] = new._host().reshape(self._data.shape)

    def data_ptr(self) -> int:
        """An address on the "cpu". On a device it is a token that only `IOBinding` can use."""
        if self._device_type != "cpu":
            _by_pointer[id(self)] = self
            return id(self)
        array = self._host()
        if not (array.flags.c_contiguous and array.dtype.isnative):
            self._data = array = np.asarray(array, _stored(self._dtype), order="C")
        return array.ctypes.data

    def shape(self) -> list[int]:
        """The extents."""
        return list(self._data.shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return type_string(self._dtype)

    def element_type(self) -> int:
        """The member of ONNX's TensorProto.DataType."""
        return _ONNX_CODES[self._dtype]

    def device_name(self) -> str:
        """The device type that it was made with."""
        return self._device_type

    def tensor_size_in_bytes(self) -> int:
        """What its elements take."""
        return self._data.size * self._dtype.itemsize

    def is_tensor(self) -> bool:
        """Always true, as is `has_value`."""
        return True

    def is_sparse_tensor(self) -> bool:
        """Always false, as is `is_tensor_sequence`."""
        return False

    has_value, is_tensor_sequence = is_tensor, is_sparse_tensor

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        exporter = self.tensor() if self._dtype is DType.bfloat16 else self.numpy()
        return exporter.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return np.empty(0).__dlpack_device__()

    def __repr__(self) -> str:
        return f"<OrtValue {self._dtype}{self.shape()} on {self._device_type}>"

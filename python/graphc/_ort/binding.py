"""IOBinding: inputs and outputs that stay on the device between runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from graphc import _core
from graphc._errors import Error
from graphc._ort.value import OrtValue, element_dtype
from graphc._types import Array

if TYPE_CHECKING:
    from graphc._ort.session import InferenceSession

__all__ = ["IOBinding"]


class _Bound(NamedTuple):
    """The start of a value's memory, in some shape."""

    value: OrtValue
    shape: tuple[int, ...]

    def tensor(self, device: _core.Device) -> _core.Tensor:
        whole = self.value._tensor(device)
        if whole.shape == self.shape:
            return whole
        return whole.flatten()[: math.prod(self.shape)].reshape(self.shape)

    def overwrite(self, result: _core.Tensor) -> None:
        """For a value on a device."""
        whole = self.value._tensor(result.device)
        if whole.shape != self.shape:
            flat = _core.slice_update(whole.flatten(), [slice(result.size)], result.flatten())
            result = flat.reshape(whole.shape)
        self.value._data = result


def _whole(name: str, value: OrtValue) -> _Bound:
    if not isinstance(value, OrtValue):
        raise TypeError(f"{name!r} must be bound to an OrtValue, not a {type(value).__name__}")
    return _Bound(value, tuple(value.shape()))


class IOBinding:
    """What `InferenceSession.run_with_iobinding` reads and writes. It is for one thread."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, _Bound] = {}
        # A device type stands for a value that each run makes anew.
        self._outputs: dict[str, _Bound | str] = {}
        self._results: dict[str, OrtValue] = {}

    def _check(self, name: str, is_input: bool) -> None:
        model = self._session._model
        ports = model.inputs + model.optional_inputs if is_input else model.outputs
        if all(port.name != name for port in ports):
            kind, names = "input" if is_input else "output", [port.name for port in ports]
            raise Error(f"the model has no {kind} {name!r}, but these: {names}")

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        """Each run uploads the array as it is then."""
        try:
            value = OrtValue.ortvalue_from_numpy(arr_on_cpu)
        except TypeError as error:
            raise TypeError(f"input {name!r}: {error}") from None
        self.bind_ortvalue_input(name, value)

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """A value on the device, such as an earlier output, is not copied."""
        self._check(name, is_input=True)
        self._inputs[name] = _whole(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """`buffer_ptr` is an address in host memory, or an OrtValue's `data_ptr()`."""
        self._check(name, is_input=True)
        value = OrtValue._at(buffer_ptr, device_type, element_dtype(element_type), shape)
        self._inputs[name] = _Bound(value, tuple(shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Each run overwrites the value."""
        self._check(name, is_input=False)
        self._outputs[name] = _whole(name, ortvalue)
        self._results[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run makes a new value. Otherwise it is as for `bind_input`."""
        self._check(name, is_input=False)
        self._results.pop(name, None)
        if buffer_ptr is None:
            self._outputs[name] = device_type
            return
        if element_type is None or shape is None:
            raise ValueError(f"output {name!r}: buffer_ptr needs element_type and shape")
        value = OrtValue._at(buffer_ptr, device_type, element_dtype(element_type), shape)
        self._outputs[name] = _Bound(value, tuple(shape))

    def get_outputs(self) -> list[OrtValue]:
        """The latest run's outputs, in the order in which they were bound."""
        if missing := [name for name in self._outputs if name not in self._results]:
            raise Error(f"the outputs {missing} have no value before run_with_iobinding")
        return [self._results[name] for name in self._outputs]

    def copy_outputs_to_cpu(self) -> list[Array]:
        """The same as arrays, for one wait."""
        values = self.get_outputs()
        tensors = [value._data for value in values if isinstance(value._data, _core.Tensor)]
        arrays = iter(_core._read_async(tensors).take())
        return [
            next(arrays) if isinstance(value._data, _core.Tensor) else value.numpy().copy()
            for value in values
        ]

    def clear_binding_inputs(self) -> None:
        """Forgets the inputs."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Forgets the outputs."""
        self._outputs.clear()
        self._results.clear()

    def synchronize_outputs(self) -> None:
        """Waits for the device."""
        self._session._device.synchronize()

    def synchronize_inputs(self) -> None:
        """Does nothing: uploads always come before the work that reads them."""

    def _run(self, session: InferenceSession, waits: bool) -> None:
        if not self._outputs:
            raise Error("run_with_iobinding: no output is bound")
        device = session._device
        with device:
            results = session._model.run(
                {name: bound.tensor(device) for name, bound in self._inputs.items()},
                list(self._outputs),
            )
        outputs = list(zip(self._outputs.items(), results, strict=True))
        to_host = []
        for (name, bound), result in outputs:
            if isinstance(bound, str):
                continue
            if (bound.value._dtype, bound.shape) != (result.dtype, result.shape):
                raise Error(
                    f"output {name!r} is {result.dtype}{list(result.shape)}, but it is bound to "
                    f"{bound.value._dtype}{list(bound.shape)}"
                )
            if not isinstance(bound.value._data, _core.Tensor):
                to_host.append((bound.value, result))

        arrays = _core._read_async([result for _, result in to_host]) if to_host else None
        _core._eval(results)
        for (value, _), array in zip(to_host, arrays.take() if arrays else [], strict=True):
            value._host()[...] = value._bits(array)
        for (name, bound), result in outputs:
            if not isinstance(bound, str) and isinstance(bound.value._data, _core.Tensor):
                bound.overwrite(result)
            if isinstance(bound, str):
                self._results[name] = OrtValue(result, result.dtype, bound)
            elif bound.shape == bound.value._data.shape:
                self._results[name] = bound.value
            else:
                self._results[name] = OrtValue(result, result.dtype, bound.value._device_type)
        if waits:
            device.synchronize()

"""ONNX files and compiled modules as functions on tensors."""

from __future__ import annotations

import errno
import functools
import math
import operator
import os
import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from graphc import _core
from graphc._arrays import as_declared
from graphc._dtypes import DType, DTypeLike, find_dtype
from graphc._inspection import notebook_picture
from graphc._types import TensorLike

__all__ = ["Model", "ModelMetadata", "Port"]

# How the key of an external file's name is encoded in an ONNX file.
_EXTERNAL_DATA = b"\x0a\x08location"


@dataclass(frozen=True)
class Port:
    """An input or an output, as the file declares it. An extent that varies is a name or None."""

    name: str
    dtype: DType
    shape: tuple[int | str | None, ...] | None


@dataclass(frozen=True)
class ModelMetadata:
    """What an ONNX file says of itself."""

    producer_name: str
    domain: str
    description: str
    graph_name: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _range(name: str, given: Any) -> tuple[int, int]:
    try:
        low, high = map(operator.index, given if isinstance(given, Iterable) else (given, given))
    except (TypeError, ValueError):
        raise TypeError(f"dims[{name!r}] must be an integer or a pair, not {given!r}") from None
    return low, high


def output_list(names: Iterable[str] | None) -> list[str]:
    listed = None if isinstance(names, str) else [] if names is None else list(names)
    if listed is None or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"output_names must be a list of strings, or None for all, not {names!r}")
    return listed


class Model:
    """An `.onnx` or `.gcm` file, or its bytes, as a lazy function on tensors.

    Loading opens no device, and a call with new shapes may compile. `precision="f16"` stores
    floats in 16 bits and uses the matrix units. `tune` chooses kernels by timing them, for at most
    about `tune_seconds`. `dims` gives named extents a value or a range, for one program to serve.
    `bounds` gives the greatest value of sizes that a run computes, such as "decode.steps".
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        *,
        precision: DTypeLike = "f32",
        fusion: bool = True,
        tune: bool = False,
        tune_seconds: float = math.inf,
        dims: Mapping[str, int | tuple[int, int]] | None = None,
        bounds: Mapping[str, int] | None = None,
    ) -> None:
        policy = find_dtype(precision)
        if policy not in (DType.float32, DType.float16):
            raise ValueError(f"precision must be 'f32' or 'f16', not {precision!r}")
        if not tune and tune_seconds != math.inf:
            raise ValueError("tune_seconds limits tuning, and so needs tune=True")
        ranges = {name: _range(name, given) for name, given in (dims or {}).items()}
        self._options: dict[str, Any] = {"precision": policy, "fusion": fusion, "dims": ranges}
        limits = dict(bounds or {})
        self._options |= {"tune": tune, "tune_seconds": tune_seconds, "bounds": limits}
        settings = (policy is DType.float16, bool(fusion), bool(tune), tune_seconds, ranges, limits)
        self._source: str | bytes
        if isinstance(source, (bytes, bytearray, memoryview)):
            self._source = bytes(source)
            self._native = _core._Model(self._source, False, *settings)
        elif isinstance(source, (str, os.PathLike)):
            self._source = os.path.abspath(source)
            self._stamp = _stamp(self._source)
            if self._stamp is None and not os.path.lexists(self._source):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(source))
            self._native = _core._Model(os.fsencode(self._source), True, *settings)
        else:
            raise TypeError(f"a model is a path or bytes, not a {type(source).__name__}")

    @functools.cached_property
    def inputs(self) -> tuple[Port, ...]:
        """Those that every call gives, in order."""
        return tuple(starmap(Port, self._native.inputs()))

    @functools.cached_property
    def optional_inputs(self) -> tuple[Port, ...]:
        """Initialisers that the file lists as inputs too. `run` may replace them."""
        return tuple(starmap(Port, self._native.optional_inputs()))

    @functools.cached_property
    def outputs(self) -> tuple[Port, ...]:
        """What a call gives, in order."""
        return tuple(starmap(Port, self._native.outputs()))

    @property
    def metadata(self) -> ModelMetadata:
        """Empty for a compiled module."""
        return ModelMetadata(*self._native.metadata())

    def __call__(
        self, *inputs: TensorLike, parameters: Mapping[str, TensorLike] | None = None
    ) -> list[_core.Tensor]:
        """All outputs, on the device of the inputs. Nothing runs until they are needed.

        `parameters` take the place of weights, so that `grad` can differentiate by them.
        """
        if len(inputs) == len(self.inputs):
            named = {port.name: value for port, value in zip(self.inputs, inputs, strict=True)}
            inputs = tuple(self._typed(named).values())
        return self._native.call(inputs, parameters)

    @functools.cached_property
    def _dtypes(self) -> dict[str, DType]:
        return {port.name: port.dtype for port in self.inputs + self.optional_inputs}

    def _typed(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Lists take the declared type, and float64 stays where that is declared."""
        device = next((x.device for x in inputs.values() if isinstance(x, _core.Tensor)), None)
        typed = dict(inputs)
        for name, value in inputs.items():
            dtype = self._dtypes.get(name)
            if dtype is None or isinstance(value, _core.Tensor | int | float):
                continue
            if dtype is DType.float64 or isinstance(value, list | tuple):
                typed[name] = as_declared(value, f"input {name!r}", dtype, device)
        return typed

    def parameters(self, device: _core.Device | None = None) -> dict[str, _core.Tensor]:
        """A copy of the weights that can be trained, by name."""
        return self._native.parameters(device)

    def run(
        self, inputs: Mapping[str, TensorLike], output_names: Iterable[str] | None = None
    ) -> list[_core.Tensor]:
        """The same by name. It gives the outputs that are named, or else all."""
        if not isinstance(inputs, Mapping):
            raise TypeError(f"the inputs must be a dict, not a {type(inputs).__name__}")
        return self._native.run(self._typed(inputs), output_list(output_names))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the file, so that it loads on another machine, unless the file keeps its
        weights in others."""
        source = self._source
        if isinstance(source, str):
            if _stamp(source) != self._stamp:
                raise pickle.PicklingError(f"{source} has changed or gone since it was loaded")
            with open(source, "rb") as file:
                contents = file.read()
            source = source if _EXTERNAL_DATA in contents else contents
        return functools.partial(Model, source, **self._options), ()

    def _repr_html_(self) -> str:
        return self._picture(None)

    def _picture(self, device: _core.Device | None) -> str:
        ranges = self._options["dims"]

        def work() -> list[_core.Tensor]:
            inputs = []
            for port in self.inputs:
                shape = [
                    n if isinstance(n, int) else ranges.get(n, [1])[-1] for n in port.shape or ()
                ]
                inputs.append(_core.ones(shape, port.dtype, device))
            _core._eval(inputs)
            return self(*inputs)

        return notebook_picture(work)

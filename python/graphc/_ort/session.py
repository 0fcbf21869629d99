"""InferenceSession."""

from __future__ import annotations

import copy
import dataclasses
import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphc import _core
from graphc._arrays import as_declared
from graphc._dtypes import DTypeLike
from graphc._errors import Error
from graphc._model import Model, ModelMetadata, Port, output_list
from graphc._ort.binding import IOBinding
from graphc._ort.options import PROVIDER, RunOptions, SessionOptions
from graphc._ort.value import OrtValue, type_string
from graphc._types import Array

__all__ = ["InferenceSession", "NodeArg"]

# onnxruntime's own keywords, which have no effect here.
_IGNORED = {"disabled_optimizers", "enable_fallback", "read_config_from_model"}

# Sessions that name a device in the same way share it, and so can share values.
_named_devices: dict[str, _core.Device] = {}


def _named_device(name: str) -> _core.Device:
    if name not in _named_devices or _named_devices[name].is_lost:
        _named_devices[name] = _core.Device.create(name)
    return _named_devices[name]


@dataclasses.dataclass(frozen=True)
class NodeArg:
    """An input or an output. An extent that varies is a name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


def _check(options: RunOptions | None) -> None:
    if options is not None and options.terminate:
        raise Error("the run was stopped, since its options have terminate set")


class InferenceSession:
    """An ONNX model on a Vulkan device, with the interface of onnxruntime's class.

    `providers` and `provider_options` are accepted and ignored. `device` is a `Device`, or an index
    or a part of a name from `graphc devices`. The other keywords are as for `Model`. Each overrides
    the attribute of `sess_options` that has its name.

    A session may be used by several threads, and pickled. It compiles when it meets new shapes.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        *,
        precision: DTypeLike | None = None,
        device: _core.Device | int | str | None = None,
        tune: bool | None = None,
        tune_seconds: float | None = None,
        dims: Mapping[str, int | tuple[int, int]] | None = None,
        bounds: Mapping[str, int] | None = None,
        **ignored: Any,
    ) -> None:
        if unknown := sorted(ignored.keys() - _IGNORED):
            raise TypeError(f"InferenceSession has no parameter {unknown[0]!r}")
        if not isinstance(sess_options, SessionOptions | None):
            kind = f"{type(sess_options).__module__}.{type(sess_options).__name__}"
            raise TypeError(f"sess_options must be graphc's SessionOptions, not a {kind}")
        given: dict[str, Any] = {"precision": precision, "device": device, "dims": dims}
        given |= {"tune": tune, "tune_seconds": tune_seconds, "bounds": bounds}
        options = (sess_options or SessionOptions())._copy(
            **{name: value for name, value in given.items() if value is not None}
        )
        model = Model(
            path_or_bytes,
            precision=options.precision,
            tune=options.tune,
            tune_seconds=options.tune_seconds,
            dims=options.dims,
            bounds=options.bounds,
        )
        self.__setstate__((model, options))

    def __getstate__(self) -> tuple[Model, SessionOptions]:
        # A Device is of this process alone, so the copy takes its own process's default.
        if isinstance(self._options.device, _core.Device):
            return self._model, self._options._copy(device=None)
        return self._model, self._options

    def __setstate__(self, state: tuple[Model, SessionOptions]) -> None:
        self._model, self._options = state
        device = self._options.device
        if not isinstance(device, _core.Device | None):
            device = _named_device(str(device))
        self._device: _core.Device = device or _core.Device()

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs that are named, or all of them. It releases the GIL.

        A feed is an array of the declared type, a tensor, an OrtValue, or nested lists.
        """
        if run_options is not None:
            _check(run_options)
        if type(input_feed) is not dict:
            if not isinstance(input_feed, Mapping):
                raise TypeError(f"the feeds must be a dict, not a {type(input_feed).__name__}")
            input_feed = dict(input_feed)
        names = None if output_names is None else output_list(output_names)
        return self._model._native.run_arrays(self._device, names, input_feed, self._feed)

    def _feed(self, name: str, value: Any) -> _core.Tensor:
        what = f"input {name!r}"
        if isinstance(value, OrtValue):
            return value._tensor(self._device)
        if isinstance(value, _core.Tensor):
            return value.to(self._device)
        if (dtype := self._model._dtypes.get(name)) is not None:
            return as_declared(value, what, dtype, self._device)
        return _core._upload(value, what, False, self._device)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which calls `callback(outputs, user_data, error or "")`.

        The feeds may be changed as soon as it returns.
        """
        feeds = copy.deepcopy(dict(input_feed))

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feeds, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        """As `run`, but the outputs stay on the device until they are asked for."""
        names = output_list(output_names) or [port.name for port in self._model.outputs]
        binding = IOBinding(self)
        for name, value in input_dict_ort_values.items():
            binding.bind_ortvalue_input(name, value)
        for name in names:
            binding.bind_output(name)
        self.run_with_iobinding(binding, run_options)
        return [binding._results[name] for name in names]

    def io_binding(self) -> IOBinding:
        """A new binding, with nothing bound."""
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        """Runs, and waits unless "disable_synchronize_execution_providers" is "1"."""
        _check(run_options)
        entries = run_options._entries if run_options else {}
        iobinding._run(self, entries.get("disable_synchronize_execution_providers") != "1")

    def _describe(self, ports: Sequence[Port]) -> list[NodeArg]:
        fixed: Mapping[Any, int] = self._options._overrides
        return [
            NodeArg(port.name, type_string(port.dtype), [fixed.get(n, n) for n in port.shape or ()])
            for port in ports
        ]

    def get_inputs(self) -> list[NodeArg]:
        """Those that every run needs."""
        return self._describe(self._model.inputs)

    def get_outputs(self) -> list[NodeArg]:
        """With the shapes that the file declares."""
        return self._describe(self._model.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return self._describe(self._model.optional_inputs)

    def get_modelmeta(self) -> ModelMetadata:
        """What the file says of itself."""
        return self._model.metadata

    def get_providers(self) -> list[str]:
        """There is one, whatever was asked for."""
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """The provider has none: see `get_session_options`."""
        return {PROVIDER: {}}

    def get_session_options(self) -> SessionOptions:
        """Those that the session was made with."""
        return self._options

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """Ignored."""

    def disable_fallback(self) -> None:
        """Does nothing, nor does `enable_fallback`: nothing ever falls back to the CPU."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """There is no profile, so its path is empty. `graphc bench --profile` makes one."""
        return ""

    def _repr_html_(self) -> str:
        return self._model._picture(self._device)

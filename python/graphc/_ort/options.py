"""onnxruntime's options. Those that are about its threads, memory and logs have no effect."""

from __future__ import annotations

import dataclasses
import enum
import math
from typing import Any

from graphc import _core
from graphc._dtypes import DTypeLike

__all__ = [
    *("ExecutionMode", "ExecutionOrder", "GraphOptimizationLevel", "RunOptions", "SessionOptions"),
    *("get_all_providers", "get_available_providers", "get_device", "get_version_string"),
    *("disable_telemetry_events", "enable_telemetry_events", "preload_dlls"),
    *("set_default_logger_severity", "set_default_logger_verbosity"),
]

PROVIDER = "VulkanExecutionProvider"


class GraphOptimizationLevel(enum.IntEnum):
    """Accepted and ignored: a graph is always optimised."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Accepted and ignored."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    """Accepted and ignored."""

    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry {key!r}")
    return entries[key]


@dataclasses.dataclass(slots=True, kw_only=True)
class SessionOptions:
    """The first six are graphc's, as for `InferenceSession`. The other attributes are ignored."""

    precision: DTypeLike = "f32"
    device: _core.Device | int | str | None = None
    tune: bool = False
    tune_seconds: float = math.inf
    dims: dict[str, int | tuple[int, int]] = dataclasses.field(default_factory=dict)
    bounds: dict[str, int] = dataclasses.field(default_factory=dict)

    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    intra_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)
    _overrides: dict[str, int] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def _copy(self, **changes: Any) -> SessionOptions:
        """With dicts of its own, so that a session does not see later changes."""
        result = dataclasses.replace(self, **changes)
        result.dims, result.bounds = dict(result.dims or {}), dict(result.bounds or {})
        result._entries, result._overrides = dict(self._entries), dict(self._overrides)
        return result

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Kept, and ignored."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        """What `add_session_config_entry` was given."""
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, value: int) -> None:
        """`get_inputs` and `get_outputs` then show that value for a named extent."""
        self._overrides[name] = value

    def add_free_dimension_override_by_denotation(self, denotation: str, value: int) -> None:
        """Ignored: a program is compiled for the extents that it is given."""

    def add_initializer(self, *arguments: Any) -> None:
        """Refused, since ignoring it would change the results."""
        raise NotImplementedError(
            "weights cannot be replaced through the options: list them among the model's inputs "
            "and feed them, or save them with the model"
        )

    add_external_initializers = add_external_initializers_from_files_in_memory = add_initializer


@dataclasses.dataclass(slots=True, kw_only=True)
class RunOptions:
    """With `terminate`, a run that has not started raises. The other attributes are ignored."""

    terminate: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False
    _entries: dict[str, str] = dataclasses.field(default_factory=dict, init=False, repr=False)

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Only "disable_synchronize_execution_providers" has an effect."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        """What `add_run_config_entry` was given."""
        return _entry(self._entries, key)


def get_available_providers() -> list[str]:
    """There is one, which runs whatever `providers=` asks for."""
    return [PROVIDER]


def get_device() -> str:
    """Always "GPU". `Device().name` tells which."""
    return "GPU"


def get_version_string() -> str:
    """graphc's version."""
    return _core._version


def _ignored(*arguments: Any, **named: Any) -> None:
    """Does nothing: graphc has no log, no telemetry and no libraries to load."""


get_all_providers = get_available_providers
set_default_logger_severity = set_default_logger_verbosity = preload_dlls = _ignored
disable_telemetry_events = enable_telemetry_events = _ignored

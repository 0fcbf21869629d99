"""Every tensor that a training run changes, and its files."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, MutableMapping
from typing import NamedTuple

from graphc import _core
from graphc._types import Array, Path, TensorLike

__all__ = [
    *("Checkpoint", "Safetensors", "TrainingState", "append_rows", "keep_rows"),
    *("load_checkpoint", "load_safetensors", "load_weights", "save_checkpoint", "save_safetensors"),
]


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingState:
    """Tensors by name. It may be an argument and a result of a `jit` function."""

    parameters: MutableMapping[str, _core.Tensor] = dataclasses.field(default_factory=dict)
    """What is learned."""
    buffers: MutableMapping[str, _core.Tensor] = dataclasses.field(default_factory=dict)
    """What layers update themselves, such as running statistics."""
    optimizer: MutableMapping[str, _core.Tensor] = dataclasses.field(default_factory=dict)
    """What `Optimizer.start` adds."""
    random: MutableMapping[str, _core.Tensor] = dataclasses.field(default_factory=dict)
    """Keys of `graphc.random`. A `Trainer` draws from "key"."""


PARTS = [field.name for field in dataclasses.fields(TrainingState)]


def assign(state: TrainingState, new: TrainingState) -> None:
    for name in PARTS:
        part, tensors = getattr(state, name), dict(getattr(new, name))
        for gone in part.keys() - tensors.keys():
            del part[gone]
        part.update(tensors)


def append_rows(state: TrainingState, name: str, rows: TensorLike) -> None:
    """Adds rows to the end of a parameter. The optimiser's state for them starts from zero."""
    assign(state, _core._change_rows(state, name, rows, True))


def keep_rows(state: TrainingState, name: str, indices: TensorLike) -> None:
    """Keeps the listed rows of a parameter, in that order and with their optimiser state."""
    assign(state, _core._change_rows(state, name, indices, False))


class Safetensors(NamedTuple):
    """The contents of a safetensors file."""

    arrays: dict[str, Array]
    metadata: dict[str, str]


def load_safetensors(path: Path) -> Safetensors:
    """Reads a file into host memory."""
    return Safetensors(*_core._load_safetensors(path))


def save_safetensors(
    path: Path, arrays: Mapping[str, TensorLike], metadata: Mapping[str, str] | None = None
) -> None:
    """Writes arrays or tensors. Whenever the machine stops, `path` is the old file or the new."""
    tensors = {name: x for name, x in arrays.items() if isinstance(x, _core.Tensor)}
    others = {name: x for name, x in arrays.items() if name not in tensors}
    _core._save_safetensors(path, others, tensors, metadata or {})


class Checkpoint(NamedTuple):
    """A training run, with the steps that it has taken and the caller's own metadata."""

    state: TrainingState
    steps: int
    metadata: dict[str, str]


def save_checkpoint(
    path: Path, state: TrainingState, steps: int = 0, metadata: Mapping[str, str] | None = None
) -> None:
    """Reads the state in one transaction, and writes it as `save_safetensors` does."""
    _core._save_checkpoint(path, state, steps, metadata or {})


def load_checkpoint(path: Path, device: _core.Device | None = None) -> Checkpoint:
    """What `save_checkpoint` wrote."""
    state, (steps, metadata) = _core._load_checkpoint(path, device)
    return Checkpoint(state, steps, metadata)


def load_weights(path: Path, state: TrainingState, allow_missing: bool = False) -> list[str]:
    """Replaces each parameter and buffer by a safetensors file's, such as one from PyTorch.

    A name that the file lacks is an error, unless `allow_missing`; then the result lists them.
    """
    loaded, missing = _core._load_weights(path, state, allow_missing)
    assign(state, loaded)
    return missing

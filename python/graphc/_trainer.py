"""A training loop's step: forward, backward and update as one program."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from graphc import _core
from graphc._dtypes import DTypeLike
from graphc._errors import Error
from graphc._nests import Structure, tensors_of, unflatten
from graphc._optimizers import Optimizer
from graphc._state import PARTS, TrainingState, assign
from graphc._types import Nest, Path, TensorLike

__all__ = ["Trainer", "initialize"]


class _Objective:
    """The user's objective over flat lists. It remembers the form of the results."""

    def __init__(self, function: Callable[..., Nest]) -> None:
        self.function = function
        # By the mode and the number of results.
        self.structures: dict[tuple[str, int], Structure] = {}

    def __call__(self, layers: _core.Layers, batch: list[_core.Tensor]) -> list[_core.Tensor]:
        results, structure = tensors_of(self.function(layers, *batch), "the objective")
        if self.structures.setdefault((layers.mode, len(results)), structure) != structure:
            raise Error("the form of the objective's results must not depend on the batch")
        return results


def initialize(objective: Callable[..., Nest], *batch: TensorLike, seed: int = 0) -> TrainingState:
    """New parameters and buffers for the layers that `objective(layers, *batch)` uses.

    Only the batch's types, shapes and device matter.
    """
    return _core._initialize(_Objective(objective), batch, seed)


class _Exclusive:
    """Lends the C++ trainer to one call at a time."""

    def __init__(self, native: _core._Trainer) -> None:
        self._native = native
        self._lock = threading.RLock()
        self._is_lent = False

    @contextlib.contextmanager
    def __call__(self) -> Iterator[_core._Trainer]:
        with self._lock:
            if self._is_lent:
                raise Error("a trainer cannot be used from inside its own step")
            try:
                self._is_lent = True
                yield self._native
            finally:
                self._is_lent = False


class _Part(MutableMapping[str, _core.Tensor]):
    """A view of a part of a trainer's state. Holding no tensors, it lets steps reuse memory."""

    def __init__(self, borrow: _Exclusive, part: str) -> None:
        self._borrow, self._part = borrow, part

    def __getitem__(self, name: str) -> _core.Tensor:
        with self._borrow() as native:
            return native.get(self._part, name)

    def __setitem__(self, name: str, value: TensorLike) -> None:
        (tensor,) = _core._tensors([value])
        with self._borrow() as native:
            native.set(self._part, name, tensor)

    def __delitem__(self, name: str) -> None:
        with self._borrow() as native:
            native.remove(self._part, name)

    def __iter__(self) -> Iterator[str]:
        with self._borrow() as native:
            return iter(native.names(self._part))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Trainer:
    """Trains a copy of `state`. `objective(layers, *batch)` gives the loss, a scalar, or a tuple or
    dict that starts with it and goes on with metrics. It is traced as by `jit`.

    `precision` is that of `Layers`. "f16" turns loss scaling on, if the optimiser has none.
    """

    def __init__(
        self,
        objective: Callable[..., Nest],
        state: TrainingState,
        optimizer: Optimizer,
        precision: DTypeLike = "f32",
    ) -> None:
        self._objective = _Objective(objective)
        # The collector cannot see a cycle that goes through C++.
        weak = weakref.proxy(self._objective)
        self._borrow = _Exclusive(_core._make_trainer(weak, state, optimizer, precision))
        self._state = TrainingState(*[_Part(self._borrow, part) for part in PARTS])

    def step(self, *batch: TensorLike, rate: float) -> Nest:
        """The objective's results, from before the update. It is lazy, as any operation is."""
        with self._borrow() as native:
            return self._nested("train", native.step(batch, rate))

    def evaluate(self, *batch: TensorLike) -> Nest:
        """The same in the mode "evaluate", which changes nothing."""
        with self._borrow() as native:
            return self._nested("evaluate", native.evaluate(batch))

    def _nested(self, mode: str, results: list[_core.Tensor]) -> Nest:
        return unflatten(self._objective.structures[mode, len(results)], results)

    @property
    def state(self) -> TrainingState:
        """It follows the steps, and may be changed between them. `copy.deepcopy` keeps a moment."""
        return self._state

    @state.setter
    def state(self, state: TrainingState) -> None:
        assign(self._state, state)

    @property
    def steps(self) -> int:
        """The calls of `step` so far, with those before a checkpoint."""
        with self._borrow() as native:
            return native.steps

    def save(self, path: Path, metadata: Mapping[str, str] | None = None) -> None:
        """Writes a checkpoint."""
        with self._borrow() as native:
            native.save(path, metadata or {})

    def load(self, path: Path) -> dict[str, str]:
        """Resumes from a checkpoint of the same network and optimiser. Returns its metadata."""
        with self._borrow() as native:
            return native.load(path)

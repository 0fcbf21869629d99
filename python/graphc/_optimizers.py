"""Optimisers with PyTorch's arithmetic. These are settings alone: the C++ API does the work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from graphc import _core
from graphc._state import TrainingState, assign
from graphc._types import TensorLike

__all__ = ["Adam", "AdamW", "LossScaling", "Optimizer", "ParameterGroup", "Sgd"]


@dataclass(frozen=True, kw_only=True)
class Sgd:
    """Its weight decay is added to the gradient. The learning rate is given with each step."""

    momentum: float = 0
    weight_decay: float = 0
    nesterov: bool = False


@dataclass(frozen=True, kw_only=True)
class Adam:
    """Its weight decay is added to the gradient. The learning rate is given with each step."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0


@dataclass(frozen=True, kw_only=True)
class AdamW(Adam):
    """Its weight decay shrinks the parameter itself."""

    weight_decay: float = 0.01


@dataclass(frozen=True)
class ParameterGroup:
    """The parameters whose names match a shell pattern. `rate` is a factor, and 0 freezes them."""

    pattern: str
    rate: float = 1
    weight_decay: float | None = None


@dataclass(frozen=True)
class LossScaling:
    """A step that overflows is skipped and shrinks the scale; `interval` good ones grow it."""

    initial: float = 65536
    growth: float = 2
    backoff: float = 0.5
    interval: int = 2000


@dataclass(frozen=True)
class Optimizer:
    """A rule with its options. What changes is in a `TrainingState`, so `jit` can trace it.

    `clip_norm` bounds the norm of all gradients together, and then `clip_value` each element. A
    parameter belongs to the first group that matches it.
    """

    rule: Sgd | Adam
    _: KW_ONLY
    clip_norm: float | None = None
    clip_value: float | None = None
    groups: Sequence[ParameterGroup] = ()
    loss_scaling: LossScaling | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.rule, Sgd | Adam):
            raise TypeError(f"the rule must be Sgd(), Adam() or AdamW(), not {self.rule!r}")
        # Settings that are out of range are refused now.
        self.trains("")

    def start(self, state: TrainingState) -> None:
        """Adds what `state.optimizer` lacks for `state.parameters`, and keeps the rest."""
        assign(state, _core._start(self, state))

    def trains(self, name: str) -> bool:
        """Whether `update` changes that parameter."""
        return _core._trains(self, name)

    def scaled(self, state: TrainingState, loss: TensorLike) -> _core.Tensor:
        """What to differentiate: `loss` times the loss scale, if there is one."""
        return _core._scaled(self, state, loss)

    def update(
        self, state: TrainingState, gradients: Mapping[str, TensorLike], rate: TensorLike
    ) -> None:
        """One step, with the gradients of the scaled loss. After an error, `state` is unchanged."""
        assign(state, _core._update(self, state, gradients, rate))

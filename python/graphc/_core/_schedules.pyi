# Generated from lib/python by `ninja python-stubs`.
from collections.abc import Callable


class Schedule:
    """The learning rate for each step."""

    def __call__(self, step: int) -> float:
        """The rate for a step, counted from 0."""

def linear(first: float, steps: int, last: float = 0.0) -> Schedule:
    """A straight line from `first` to `last`, where it stays."""

def cosine(first: float, steps: int, last: float = 0.0) -> Schedule:
    """Half a cosine from `first` to `last`, where it stays."""

def exponential(first: float, factor: float, steps: int = 1) -> Schedule:
    """Multiplies the rate by `factor` after each `steps`."""

def warm_up(steps: int, then: Callable[..., object]) -> Schedule:
    """Rises in equal parts to the first rate of `then`, which follows."""

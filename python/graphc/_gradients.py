"""Gradients of functions on nests of tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from graphc import _core
from graphc._nests import flatten, tensors_of, unflatten
from graphc._types import Nest, TensorLike

__all__ = ["custom_gradient", "grad", "grad_check", "value_and_grad"]

Tensors: TypeAlias = list[_core.Tensor]
Backward: TypeAlias = Callable[[Tensors, Tensors, Tensors], Any]


def value_and_grad(function: Callable[..., Nest]) -> Callable[..., tuple[Nest, Nest]]:
    """A function that gives `function`'s result, and its gradient by the first argument.

    That argument is a tensor, or a list, tuple, dict or dataclass of them, and the gradient has
    the same form. `function` returns a scalar, or a tuple that starts with one.
    """

    @functools.wraps(function)
    def both(first: Nest, /, *arguments: Any, **named: Any) -> tuple[Nest, Nest]:
        found: list[Any] = []
        given = flatten(first, found, "grad", numbers=(float,))
        if not found:
            raise TypeError(f"grad: the first argument must hold tensors or floats, not {first!r}")
        returned = None

        def flat(variables: Tensors) -> Tensors:
            nonlocal returned
            result = function(unflatten(given, variables), *arguments, **named)
            loss = result[0] if isinstance(result, tuple) and result else result
            if not isinstance(loss, _core.Tensor):
                raise TypeError(
                    "grad: the function must return a tensor, or a tuple that starts with one, "
                    f"not a {type(loss).__name__}"
                )
            tensors, returned = tensors_of(result, "grad")
            return tensors

        results, gradients = _core._differentiate(flat, found)
        return unflatten(returned, results), unflatten(given, gradients)

    return both


def grad(function: Callable[..., Nest]) -> Callable[..., Nest]:
    """As `value_and_grad`, but the gradient takes the scalar's place: alone, or first."""
    both = value_and_grad(function)

    @functools.wraps(function)
    def gradient(*arguments: Any, **named: Any) -> Nest:
        result, gradients = both(*arguments, **named)
        return (gradients, *result[1:]) if isinstance(result, tuple) else gradients

    return gradient


def flat_backward(backward: Backward) -> Callable[..., list[_core.Tensor | None]]:
    def flat(inputs: Tensors, outputs: Tensors, cotangents: Tensors) -> list[_core.Tensor | None]:
        result = backward(inputs, outputs, cotangents)
        gradients = result if isinstance(result, list | tuple) else [result]
        tensors = iter(_core._tensors([x for x in gradients if x is not None]))
        return [None if x is None else next(tensors) for x in gradients]

    return flat


def custom_gradient(forward: Callable[..., Nest], backward: Backward) -> Callable[..., Nest]:
    """`forward(*tensors)`, with another gradient than that of its operations.

    `backward(inputs, outputs, cotangents)` takes three lists, and gives the gradient of each input,
    or None for zeros.
    """

    @functools.wraps(forward)
    def call(*inputs: TensorLike) -> Nest:
        returned = None

        def flat(tensors: Tensors) -> Tensors:
            nonlocal returned
            outputs, returned = tensors_of(forward(*tensors), "custom_gradient")
            return outputs

        outputs = _core._with_gradient(flat, flat_backward(backward), inputs)
        return unflatten(returned, outputs)

    return call


def grad_check(
    function: Callable[..., Nest],
    inputs: Sequence[TensorLike],
    step: float = 1e-2,
    tolerance: float = 1e-2,
    samples: int = 64,
) -> float:
    """Compares the gradient of `function(*inputs)` with central differences at some elements.

    Returns the worst difference, as a fraction of an input's largest gradient. Beyond `tolerance`
    it raises an Error that names the input and the element.
    """

    def flat(tensors: Tensors) -> Tensors:
        return tensors_of(function(*tensors), "grad_check")[0]

    return _core._grad_check(flat, inputs, step, tolerance, samples)

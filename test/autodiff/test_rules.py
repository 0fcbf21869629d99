"""Every gradient rule against finite differences, and on the devices against the reference."""

import functools

import harness
import numpy as np
import pytest
from gradient_cases import EXTENTS, FAMILIES, given
from gradient_programs import Rerun, skip_unless_full

STEP = 1e-6
EACH_FAMILY = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)


def add_comparisons(p, function, operands):
    """For each operand, the slope in a random direction: by its gradient, then by differences."""
    function = p.repeatable(function)
    for index, gradient in enumerate(p.gradients(function, operands)):
        direction = p.input(gradient.shape, "f64")
        p.output(p.total(p.binary("mul", gradient, direction)))
        ends = []
        for step in (STEP, -STEP):
            moved = list(operands)
            moved[index] = p.binary("add", moved[index], p.binary("mul", direction, step))
            ends.append(function(*moved))
        p.output(p.binary("div", p.binary("sub", *ends), 2 * STEP))


def slope_of(p, function):
    def slope(*operands):
        parts = [p.project(gradient) for gradient in p.gradients(function, operands)]
        return functools.reduce(lambda a, b: p.binary("add", a, b), parts)

    return slope


@pytest.mark.parametrize("order", [1, 2])
@EACH_FAMILY
def test_against_finite_differences(family, order):
    p, owners = Rerun(), []
    for number, (case, *specs) in enumerate(family()):

        def loss(*operands, case=case):
            return p.loss(case(p, *operands))

        add_comparisons(p, loss if order == 1 else slope_of(p, loss), p.operands(specs, "f64"))
        owners += [f"case {number}, operand {index}" for index in range(len(specs))]
    for extents in EXTENTS:
        results = list(harness.run(p.text(), p.feeds(dict(extents))).values())
        wrong = [
            f"{owner} at {extents}: {got} is not {want}"
            for owner, got, want in zip(owners, results[::2], results[1::2], strict=True)
            if not abs(got - want) <= 1e-6 * max(1, abs(want))
        ]
        assert not wrong, "\n".join(wrong)


def gradients_of(family, dtype):
    p = Rerun()
    for case, *specs in family():
        operands = p.operands(specs, dtype)
        p.output(*p.gradients(lambda *xs, case=case: p.project(case(p, *xs)), operands))
    return p


@EACH_FAMILY
def test_on_a_device(device, family):
    if device.name == "native":
        skip_unless_full()
    gradients_of(family, "f32").check(device, at=EXTENTS)


NAN = float("nan")
# As PyTorch has them, at points where finite differences say nothing.
KINKS = [
    (lambda p, x: p.binary("max", x, 0), [-1, 0, 2, NAN], [0, 0, 1, 1]),
    (lambda p, x: p.binary("min", x, 2), [1, 2, 3], [1, 0.5, 0]),
    (lambda p, x: p.unary("abs", x), [-2, 0, 2], [-1, 0, 1]),
    (lambda p, x: p.binary("pow", p.binary("mul", p.unary("floor", x), 0), x), [0, 2], [0, 0]),
    (lambda p, x: p.reduce("max", x, [0]), [3, 1, 3, 3, 3], [0.25, 0, 0.25, 0.25, 0.25]),
    (lambda p, x: p.reduce("min", x, [0]), [1, NAN, 0], [0, 1, 0]),
    (lambda p, x: p.scan("max", x, 0), [1, 3, 3, 2], [1, 1, 2, 0]),
    (lambda p, x: p.pool("max", x, [3], [1], [1]), [2, 2, 1, 2], [2, 1, 0, 1]),
    (lambda p, x: p.pool("max", x, [2], [2], [1]), [-np.inf, 1, NAN], [1, 0, 1]),
    (lambda p, x: p.scatter("max", x, given(p, [1, 0, 0]), x, 0), [2, 2, 1], [1, 1, 1]),
    (lambda p, x: p.cast(p.cast(x, "i32"), "f32"), [1.5], [0]),
    (lambda p, x: p.cast(p.cast(x, "f16"), "f32"), [1.5], [1]),
]


def test_kinks_and_ties(backend):
    p = Rerun()
    for case, point, _ in KINKS:
        p.output(*p.gradients(lambda x, case=case: p.total(case(p, x)), [given(p, point, "f32")]))
    results = harness.run(p.text(), p.feeds({}), device=backend)
    assert [result.tolist() for result in results.values()] == [want for *_, want in KINKS]

"""Seeded random indexing, broadcasting and reductions, compared with NumPy.

Each test reads all of its cases at once, so that they are one program.
"""

import operator
import os

import graphc as gc
import numpy as np
import pytest
from harness import assert_matches

SEEDS = range(12 if os.environ.get("GRAPHC_TEST_FULL") == "true" else 1)
CASES = 40


def random_shape(rng, least_rank=0):
    rank = rng.integers(least_rank, 5)
    return tuple(rng.choice([0, 1, 2, 3, 5, 7], rank, p=[0.03, 0.17, *[0.2] * 4]).tolist())


def broadcasting_to(rng, shape):
    return tuple(n if rng.random() < 0.7 else 1 for n in shape[rng.integers(len(shape) + 1) :])


def check(cases):
    """Each case is a description, a tensor and the array that it must equal."""
    for (what, _, want), got in zip(cases, gc.read([case[1] for case in cases]), strict=True):
        try:
            assert_matches(got, want)
        except AssertionError as error:
            raise AssertionError(f"{what}: {error}") from None


def random_key(rng, shape):
    """A key of every kind of entry. It is not always valid."""

    def end():
        return None if rng.random() < 0.4 else int(rng.integers(-8, 9))

    key, axis, common = [], 0, random_shape(rng, 1)[:2]
    while axis < len(shape) and rng.random() < 0.85:
        extent = max(shape[axis], 1)
        kind = rng.choice(
            ["slice", "int", "array", "mask", "new", "dots", "flag"],
            p=[0.25, 0.17, 0.3, 0.08, 0.1, 0.07, 0.03],
        )
        used = 1
        if kind == "slice":
            key.append(slice(end(), end(), rng.choice([None, 1, 2, 3, -1, -2])))
        elif kind == "int":
            key.append(int(rng.integers(-extent, extent + 1)))
        elif kind == "array":
            dtype = rng.choice(["int8", "int32", "int64"])
            key.append(
                np.asarray(rng.integers(-extent, extent, broadcasting_to(rng, common)), dtype)
            )
        elif kind == "mask":
            used = rng.integers(1, 3)
            key.append(rng.random(shape[axis : axis + used]) < 0.5)
        else:
            used = rng.integers(len(shape) - axis + 1) if kind == "dots" else 0
            key.append({"new": None, "dots": ..., "flag": bool(rng.random() < 0.8)}[kind])
        axis += used
    return tuple(key)


def respelled(rng, key):
    """Arrays become tensors and lists at random."""

    def entry(value):
        if not isinstance(value, np.ndarray) or value.size == 0:
            return value
        return [value, gc.tensor(value), value.tolist()][rng.integers(3)]

    return entry(key[0]) if len(key) == 1 else tuple(map(entry, key))


def indexing_cases(rng):
    count = 0
    while count < CASES:
        shape = random_shape(rng)
        x = np.asarray(rng.integers(-99, 99, shape), np.int32)
        key = random_key(rng, shape)
        try:
            selected = np.asarray(x[key])
        except IndexError:
            with pytest.raises(IndexError):
                gc.tensor(x)[key]
            continue
        count += 1
        yield x, key, selected


@pytest.mark.parametrize("seed", SEEDS)
def test_indexing(seed):
    rng = np.random.default_rng(seed)
    check(
        [
            (f"{x.shape}[{key}]", gc.tensor(x)[respelled(rng, key)], selected)
            for x, key, selected in indexing_cases(rng)
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_assignment(seed):
    rng, cases = np.random.default_rng(100 + seed), []
    for x, key, selected in indexing_cases(rng):
        value = np.asarray(rng.integers(100, 999, broadcasting_to(rng, selected.shape)), np.int32)
        changed = gc.tensor(x)
        changed[respelled(rng, key)] = respelled(rng, (value,))
        x[key] = value
        cases.append((f"{x.shape}[{key}] = {value.shape}", changed, x))
    check(cases)


@pytest.mark.parametrize("seed", SEEDS)
def test_broadcasting(seed):
    rng, cases = np.random.default_rng(200 + seed), []
    names = [
        "add",
        "sub",
        "mul",
        "floordiv",
        "mod",
        "lt",
        "le",
        "gt",
        "ge",
        "eq",
        "ne",
        "truediv",
        "and_",
        "or_",
        "xor",
    ]
    for name in names * 2:
        shape = random_shape(rng)
        dtype = np.float32 if name == "truediv" else np.int32
        a, b = (
            np.asarray(rng.choice([-7, -2, 1, 3, 5], broadcasting_to(rng, shape)), dtype)
            for _ in range(2)
        )
        operands = [gc.tensor(a), gc.tensor(b)]
        # Either side may be an array or a number.
        if (side := rng.integers(3)) < 2:
            host = (a, b)[side]
            operands[side] = host if host.ndim else host.item()
        function = getattr(operator, name)
        result = function(*operands)
        assert isinstance(result, gc.Tensor)
        cases.append((f"{name} {a.shape} {b.shape}", result, function(a, b)))
    check(cases)


@pytest.mark.parametrize("seed", SEEDS)
def test_reductions(seed):
    rng, cases = np.random.default_rng(300 + seed), []
    for name in ["sum", "prod", "mean", "var", "min", "max", "all", "any", "argmin", "argmax"] * 3:
        shape = random_shape(rng)
        if name not in ("sum", "prod", "all", "any"):
            shape = tuple(max(n, 1) for n in shape)
        x = np.asarray(rng.choice([0, 0.5, 1, 1.25, -1], shape), np.float32)
        axes = [int(a) - len(shape) * int(rng.integers(2)) for a in rng.permutation(len(shape))]
        choices = [None, *axes[:1]]
        choices += [] if name.startswith("arg") else [tuple(axes[: rng.integers(5)])]
        options = {"axis": choices[rng.integers(len(choices))], "keepdims": bool(rng.integers(2))}
        owner = gc if rng.integers(2) else gc.Tensor
        got = getattr(owner, name)(gc.tensor(x), **options)
        cases.append((f"{name} {shape} {options}", got, getattr(np, name)(x, **options)))
    check(cases)

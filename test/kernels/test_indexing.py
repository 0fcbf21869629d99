"""Bitcasts, scans, sorts and scatters against NumPy, exactly.

Floats that are summed or multiplied are small integers or powers of two, so no order of
combination rounds.
"""

import harness
import numpy as np
import pytest
from programs import NUMPY_TYPES, Program, symbol

UFUNCS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
UFUNCS |= {"add": np.add, "mul": np.multiply}


class Cases(Program):
    """A program each of whose outputs is a NumPy function of some of its inputs."""

    def __init__(self):
        super().__init__()
        self.expectations = []

    def expect(self, result, function, *inputs):
        self.output(result)
        self.expectations.append((self.lines[-1], function, [self.inputs.index(x) for x in inputs]))

    def verify(self, backend, folder, at=({},)):
        model = harness.save_model(self.text(), folder)
        if backend is not harness.REFERENCE:
            source, model = model, folder / "cases.gcm"
            target = [] if backend.target else ["--target", "native"]
            harness.graphc("compile", source, "-o", model, *target, device=backend)
        for symbols in at:
            feeds = self.feeds(dict(symbols))
            results = harness.run(model, feeds, device=backend).values()
            for got, (line, function, inputs) in zip(results, self.expectations, strict=True):
                with np.errstate(all="ignore"):
                    want = function(*(feeds[i] for i in inputs))
                np.testing.assert_array_equal(got, want, f"{line} at {symbols}", strict=True)


def random_bits(dtype):
    """Any bit pattern, so floats include denormals and NaNs of both signs."""

    def make(rng, shape):
        bits = rng.integers(0, 256, (*shape, np.dtype(NUMPY_TYPES[dtype]).itemsize), np.uint8)
        return bits[..., 0] > 127 if dtype == "i1" else bits.view(NUMPY_TYPES[dtype])[..., 0]

    return make


def with_ties(dtype):
    """Half of the elements are the type's extremes and its other awkward values."""
    kind = NUMPY_TYPES[dtype]
    if dtype[0] == "f":
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, np.finfo(kind).smallest_subnormal]
    else:
        special = [0, 1] if dtype == "i1" else [np.iinfo(kind).min, np.iinfo(kind).max, 0]

    def make(rng, shape):
        chosen = rng.choice(np.array(special, kind), shape)
        return np.where(rng.random(shape) < 0.5, chosen, random_bits(dtype)(rng, shape))

    return make


def exact_for(kind, dtype):
    if dtype[0] != "f":
        # Odd factors never wrap around to zero.
        bits = random_bits(dtype)
        return (lambda rng, shape: bits(rng, shape) | 1) if kind in ("prod", "mul") else bits
    if kind in ("prod", "mul"):
        return lambda rng, shape: rng.choice([1, -1, 2, 0.5], shape, p=[0.47, 0.47, 0.03, 0.03])
    if kind in ("min", "max"):
        return lambda rng, s: np.where(rng.random(s) < 0.003, np.nan, rng.integers(-999, 999, s))
    return lambda rng, shape: rng.integers(-3, 4, shape)


def test_bitcasts(backend, tmp_path):
    p = Cases()
    for source, middle, target in [
        ("i8", "ui8", "ui8"), ("f16", "i16", "ui16"), ("ui16", "f16", "i16"),
        ("i16", "bf16", "ui16"), ("f32", "ui32", "i32"), ("i32", "f32", "ui32"),
        ("f64", "ui64", "i64"), ("i64", "ui64", "i64"),
    ]:  # fmt: skip
        if source == "f64" and backend.target == "portable":
            continue
        x = p.input((3, 37), source, random_bits(source))
        y = p.bitcast(p.transpose(p.bitcast(x, middle), [1, 0]), target)
        p.expect(y, lambda x, target=target: x.T.view(NUMPY_TYPES[target]), x)
    # The bits are those that would be stored, and the result is a value like any other.
    half = p.input((41,), "f16")
    p.expect(p.bitcast(p.binary("mul", half, half), "i16"), lambda x: (x * x).view("i2"), half)
    byte = p.input((41,), "ui8", random_bits("ui8"))
    p.expect(p.cast(p.bitcast(byte, "i8"), "i32"), lambda x: x.view("i1").astype("i4"), byte)
    word = p.input((41,), "i16", lambda rng, shape: rng.normal(size=shape).astype("f2").view("i2"))
    p.expect(p.cast(p.bitcast(word, "f16"), "f32"), lambda x: x.view("f2").astype("f4"), word)
    p.verify(backend, tmp_path)


def add_scan(p, kind, shape, dtype, axis):
    def accumulate(x):
        wide = np.float64 if dtype[0] == "f" else x.dtype
        return UFUNCS[kind].accumulate(x, axis, wide).astype(x.dtype)

    x = p.input(shape, dtype, exact_for(kind, dtype))
    p.expect(p.scan(kind, x, axis), accumulate, x)


def add_segmented_sum(p, shape, axis, restarts):
    def sums(x, segments):
        x, segments = np.moveaxis(x, axis, -1), np.moveaxis(segments, axis, -1)
        totals = x.cumsum(-1, x.dtype)
        starts = np.where(np.diff(segments, prepend=-1) != 0, np.arange(x.shape[-1]), 0)
        before = np.take_along_axis(totals - x, np.maximum.accumulate(starts, -1), -1)
        return np.moveaxis(totals - before, -1, axis)

    x = p.input(shape, "f32", exact_for("sum", "f32"))
    segments = p.input(shape, "i32", lambda rng, s: (rng.random(s) < restarts).cumsum(axis))
    p.expect(p.scan("sum", x, axis, segments), sums, x, segments)


def test_scans(backend, tmp_path):
    p = Cases()
    add_scan(p, "sum", (3, 2501), "f32", 1)
    add_scan(p, "sum", (2, 301, 7), "f16", 1)
    add_scan(p, "prod", (131, 45), "f32", 1)
    add_scan(p, "prod", (19, 3), "i8", 0)
    add_scan(p, "sum", (5, 77), "ui16", 1)
    add_scan(p, "sum", (2, 100), "i64", 1)
    add_scan(p, "max", (70, 5), "ui64", 0)
    add_scan(p, "min", (6, 333), "f32", 1)
    add_scan(p, "max", (9, 11), "i1", 0)
    add_scan(p, "min", (3, 1), "i32", 1)
    add_scan(p, "sum", (3, 0), "f32", 1)
    add_scan(p, "sum", (0, 3), "f32", 1)
    add_segmented_sum(p, (3, 1500), 1, restarts=0.02)
    if backend.target != "portable":
        add_scan(p, "sum", (3, 70), "f64", 1)
    # Sums of more than 256 ones would stall if they were kept in bf16.
    ones = p.input((600,), "f32", lambda _, shape: np.ones(shape))
    last = p.slice(p.scan("sum", p.cast(ones, "bf16"), 0), [599], [1], [1])
    p.expect(p.cast(last, "f32"), lambda x: x.sum(keepdims=True), ones)
    p.verify(backend, tmp_path)


def test_long_and_symbolic_scans(backend, tmp_path):
    n, m = symbol("n", 0, 300_000), symbol("m", 0, 9)
    p = Cases()
    add_scan(p, "sum", (n,), "f16", 0)
    add_scan(p, "max", (m, 5, m), "i32", 2)
    add_segmented_sum(p, (n, 3), 0, restarts=0.0003)
    p.verify(backend, tmp_path, at=[dict(n=270_001, m=9), dict(n=1, m=0), dict(n=0, m=2)])


def argsort(x, axis, descending):
    if descending:
        x = -x if x.dtype.kind == "f" else ~x
    return np.argsort(x, axis, kind="stable").astype(np.int32)


def add_sort(p, shape, dtype, axis, descending=False):
    x = p.input(shape, dtype, with_ties(dtype))
    p.expect(p.sort(x, axis, descending), lambda x: argsort(x, axis, descending), x)


def test_sorts(backend, tmp_path):
    p = Cases()
    add_sort(p, (3, 300), "f32", 1)
    add_sort(p, (2, 37, 5), "f32", 1, descending=True)
    add_sort(p, (101, 7), "f16", 1, descending=True)
    add_sort(p, (50, 3), "i8", 0)
    add_sort(p, (2, 33), "i1", 1, descending=True)
    add_sort(p, (64,), "ui32", 0)
    add_sort(p, (45,), "i32", 0, descending=True)
    add_sort(p, (3, 21), "ui64", 1, descending=True)
    add_sort(p, (3, 1), "f32", 1)
    add_sort(p, (3, 0), "f32", 1)
    if backend.target != "portable":
        add_sort(p, (55,), "f64", 0)
    x = p.input((40,), "f32", lambda rng, shape: rng.integers(-20, 20, shape) / 4)
    p.expect(p.sort(p.cast(x, "bf16"), 0), lambda x: argsort(x, 0, False), x)
    p.verify(backend, tmp_path)


def test_long_and_symbolic_sorts(backend, tmp_path):
    n = symbol("n", 0, 9000)
    p = Cases()
    add_sort(p, (n,), "f32", 0, descending=True)
    add_sort(p, (1500, 3), "i64", 0)
    add_sort(p, (2, 4100), "i32", 1)
    p.verify(backend, tmp_path, at=[dict(n=8999), dict(n=2049), dict(n=1), dict(n=0)])


def add_scatter(p, kind, shape, dtype, axis, count, index_type="i32", indices=None):
    def awkward(rng, index_shape):
        """Repeated, negative, just outside, and inside only once truncated to 32 bits."""
        near = rng.integers(-12, 12, index_shape)
        far = np.iinfo(np.int32).min if index_type == "i32" else 1 << 32
        return near + far * ((rng.random(index_shape) < 0.1) & (near >= 0))

    def scatter(x, indices, updates):
        result = np.moveaxis(x, axis, 0).astype(np.float64 if dtype[0] == "f" else x.dtype)
        updates = updates.reshape((*x.shape[:axis], indices.size, *x.shape[axis + 1 :]))
        inside = (indices.ravel() >= -len(result)) & (indices.ravel() < len(result))
        rows, updates = indices.ravel()[inside], np.moveaxis(updates, axis, 0)[inside]
        if kind == "replace":
            for row, update in zip(rows, updates, strict=True):
                result[row] = update
        else:
            UFUNCS[kind].at(result, rows, updates)
        return np.moveaxis(result, 0, axis).astype(x.dtype)

    x = p.input(shape, dtype, exact_for(kind, dtype))
    where = p.input(count, index_type, indices or awkward)
    updates = p.input(shape[:axis] + count + shape[axis + 1 :], dtype, exact_for(kind, dtype))
    p.expect(p.scatter(kind, x, where, updates, axis), scatter, x, where, updates)


def test_scatters_of_a_few(backend, tmp_path):
    p = Cases()
    for kind, dtype in [("replace", "i1"), ("add", "f16"), ("mul", "i64"), ("min", "f32")]:
        add_scatter(
            p,
            kind,
            (3, 4, 5),
            dtype,
            1,
            (2, 4),
            "i64",
            lambda *_: [[1, -3, 4, 0], [-5, 1 << 32, 3, 1]],
        )
    add_scatter(p, "replace", (12, 2), "f32", 0, ())
    add_scatter(p, "add", (4, 2), "f32", 0, (0,))
    add_scatter(p, "add", (0, 2), "f32", 0, (3,))
    p.verify(backend, tmp_path)


def test_scatters(backend, tmp_path):
    p = Cases()
    add_scatter(p, "replace", (10, 7), "i8", 0, (3, 5), "i64")
    add_scatter(p, "add", (2, 10, 3), "f16", 1, (15,))
    add_scatter(p, "mul", (5, 10), "i64", 1, (15,))
    add_scatter(p, "min", (10,), "f32", 0, (15,))
    add_scatter(p, "max", (10, 3), "i1", 0, (15,))
    add_scatter(p, "add", (0, 2), "f32", 0, (15,))
    if backend.target != "portable":
        add_scatter(p, "add", (10, 2), "f64", 0, (15,))
    p.verify(backend, tmp_path)


def test_symbolic_scatters(backend, tmp_path):
    n, m = symbol("n", 0, 30), symbol("m", 0, 50)
    p = Cases()
    add_scatter(p, "replace", (n, 3), "f32", 0, (m,))
    add_scatter(p, "add", (n, 3), "f32", 0, (m,))
    p.verify(
        backend, tmp_path, at=[dict(n=11, m=50), dict(n=30, m=1), dict(n=4, m=0), dict(n=0, m=3)]
    )


def test_more_updates_of_one_position_than_a_thread_may_loop_over(portable, tmp_path):
    def crowded(rng, shape):
        return np.where(rng.random(shape) < 0.9, 2, rng.integers(0, 5000, shape))

    p = Cases()
    add_scatter(p, "add", (5000,), "f32", 0, (100_000,), indices=crowded)
    p.verify(portable, tmp_path)


@pytest.mark.parametrize("config", [dict(row_threads=1, chunk=3), dict(threads=8, row_threads=4)])
def test_scan_configs(device, config):
    p = Program()
    with p.fusion("scan", **config):
        p.output(p.unary("neg", p.scan("sum", p.input((5, 99), "i32"), 1)))
    p.check(device)


@pytest.mark.parametrize(
    ("consume", "message"),
    [
        (lambda p, x: p.sort(x, 0), 'no emitter named "scan" can generate'),
        (lambda p, x: p.slice(x, [1], [3], [2]), "cannot compute result 0"),
    ],
)
def test_a_given_fusion_that_its_emitter_cannot_finish_is_refused(consume, message):
    p = Program()
    with p.fusion("scan"):
        p.output(consume(p, p.scan("sum", p.input((9,), "i32"), 0)))
    with pytest.raises(harness.Refused, match=message):
        harness.emit(p.text(), "kernel")

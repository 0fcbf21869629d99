"""What f16 rounds, and what it need not."""

import math

import harness
import numpy as np
import pytest
from programs import Program


def test_gelu_is_within_the_rounding_of_every_half(device):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = halves[np.isfinite(halves)]
    p = Program()
    tensor = p.input(x.shape, "f16")
    p.output(p.op(f"gelu {tensor.name}", [tensor], x.shape))
    want = np.array([v * math.erfc(-v / math.sqrt(2)) / 2 for v in x.tolist()])
    error = np.abs(harness.run(p.text(), [x], device=device)["output0"] - want)
    assert (error <= np.abs(want) * 2**-11 + 2e-5 * np.maximum(np.abs(want), 0.01)).all()


def test_only_a_cast_for_storage_may_skip_its_rounding(device):
    p = Program()
    x = p.input((1,))
    for mark in ["", "{graph.for_storage}"]:
        half = p.op(f"cast {x.name} to f16 {mark}", [x], x.shape, "f16")
        p.output(p.binary("sub", half, 1))
    got = harness.run(p.text(), [np.float32([1 + 2**-12])], device=device)
    assert [value[0] for value in got.values()] == [0, 2**-12]


def test_a_value_equals_its_stored_maximum(device):
    p = Program()
    y = p.unary("sigmoid", p.input((5, 9), "f16"))
    for wide in [y, p.cast(y, "f32")]:
        peaks = p.cast(p.pool("max", y, [1, 3], [1, 1], [0, 1]), wide.dtype)
        p.output(p.compare("eq", wide, peaks))
    # Rounded, the sums tie, and so the first wins.
    close = p.binary("add", p.input((3, 7), "f16", lambda rng, s: rng.uniform(0, 0.4, s)), 2048)
    p.output(p.arg_reduce("max", close, 1), p.unary("ceil", close))
    p.check(device)


def test_a_scale_is_not_folded_out_of_range(device):
    """Every value here is a normal f16, but the products of weight and scale are not."""
    p = Program()
    for x, w, scale in [(1000, 1e-4, 1e-3), (1e-3, 100, 1000)]:
        rows = p.input((2, 3), "f16", lambda _, shape, x=x: np.full(shape, x))
        y = p.matmul(rows, p.broadcast(p.scalar(w, "f16"), (3, 2)))
        p.output(p.binary("mul", y, scale))
    p.check(device)


@pytest.mark.parametrize(
    ("name", "dtype", "mean", "spread", "precision"),
    [
        ("float16", np.float16, 1000, 7, "f32"),
        ("float", np.float32, 1000, 0.007, "f16"),
        ("float", np.float32, 1 << 20, 7, "f32"),
    ],
)
def test_a_large_mean_is_subtracted_before_a_scale(device, name, dtype, mean, spread, precision):
    model = harness.onnx_model(
        f"""({name}[3, 8] x) => ({name}[3, 8] y) {{
            p = MatMul(x, w)
            centred = Sub(p, mean)
            y = Div(centred, spread)
        }}""",
        weights=dict(w=np.eye(8, dtype=dtype), mean=dtype(mean), spread=dtype(spread)),
    )
    offsets = np.arange(24).reshape(3, 8) % 5 - 2
    got = harness.run(
        model, {"x": (mean + offsets).astype(dtype)}, "--precision", precision, device=device
    )
    want = offsets.astype(dtype) / dtype(spread)
    harness.assert_matches(got["y"], want, "f16" if mean == 1000 else "f32")


@pytest.mark.parametrize("size", [1e-7, 1e5])
def test_keys_are_scaled_into_range_before_they_are_narrowed(device, size):
    model = harness.onnx_model(
        """(float[1, 512, 16] q, float[1, 16, 8] k, float[1, 8, 16] v) => (float[1, 512, 16] y) {
            scaled = Div(k, size)
            s = MatMul(q, scaled)
            p = Softmax(s)
            y = MatMul(p, v)
        }""",
        weights=dict(size=np.float32(size)),
    )
    rng = np.random.default_rng(0)
    shapes = dict(q=(1, 512, 16), k=(1, 16, 8), v=(1, 8, 16))
    feeds = {name: rng.standard_normal(shape, "f") for name, shape in shapes.items()}
    feeds["k"] *= np.float32(size)
    got = harness.run(model, feeds, "--precision", "f16", device=device)
    harness.assert_matches(got["y"], harness.run(model, feeds)["y"], "f16")


def test_the_angles_of_far_positions_are_not_rounded(device):
    p = Program()
    positions = p.input((16, 1), "i64", lambda rng, shape: rng.integers(4000, 70_000, shape))
    frequencies = p.input((1, 32), "f32", lambda rng, shape: 0.5 ** rng.integers(0, 12, shape))
    p.output(p.unary("cos", p.matmul(p.cast(positions, "f32"), frequencies)))
    p.check(device, "--precision", "f16")


@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize("weight", [1, 0.5, 2**-12])
def test_a_box_blur_of_bytes_is_exact(device, precision, weight):
    model = harness.onnx_model(
        "(float[256,1,7,7] x) => (uint8[256,1,1,1] y) "
        "{ sums = Conv(x, box) means = Div(sums, count) y = Cast<to=2>(means) }",
        20,
        {"box": np.full((1, 1, 7, 7), weight, "f4"), "count": np.float32(49 * weight)},
    )
    levels = np.arange(256, dtype="f4").reshape(256, 1, 1, 1)
    got = harness.run(
        model, {"x": levels * np.ones((7, 7), "f4")}, "--precision", precision, device=device
    )
    np.testing.assert_array_equal(got["y"], levels)


def test_a_quiet_log_spectrogram(device):
    p = Program()
    frames = p.input((9, 64), "f32", lambda rng, shape: rng.normal(0, 1e-5, shape))
    spectrum = p.matmul(frames, p.input((64, 32)))
    bank = p.broadcast(p.scalar(0.01, "f32"), (32, 8))
    p.output(p.unary("log", p.matmul(p.binary("mul", spectrum, spectrum), bank)))
    p.check(device, "--precision", "f16")

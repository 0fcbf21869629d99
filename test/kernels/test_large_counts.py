"""Kernels at the limits of a thread's iterations and of 32-bit positions."""

import harness
import numpy as np
import pytest
from gradient_programs import Rerun
from harness import Refused
from programs import Program, names, symbol
from target_limits import check_model, evaluate

# Its period of reflection does not fit 31 bits.
LONG = 1_200_000_000


def between(low, high):
    return lambda rng, shape: rng.integers(low, high, shape)


def scaled(scale):
    return lambda rng, shape: rng.uniform(1, 2, shape) * scale


@pytest.mark.parametrize("dtype", ["i8", "f16", "f32"])
def test_offsets_whose_terms_cancel_beyond_32_bits(device, dtype):
    """Each offset is divided: by the elements in a word, or by a reshape's extents."""
    p = Program()
    p.output(p.transpose(p.input((24, 13, 769), dtype), [1, 2, 0]))
    turned = p.transpose(p.input((30021, 10), dtype), [1, 0])
    p.output(p.transpose(p.reshape(turned, (3, 100070)), [1, 0]))
    p.check(device)


def test_ops_that_loop_inside_a_long_walk(portable):
    """Fused, each would take this device beyond the iterations after which it ends all loops."""
    p = Program()
    large = p.input((2, 1500), "i64", between(1 << 50, 1 << 60))
    bases, exponents = p.input((2, 3000), "i32"), p.input((2, 3000), "i32", between(0, 9))
    for terms in (p.binary("mod", large, 1000003), p.binary("pow", bases, exponents)):
        p.output(p.matmul(terms, p.input((terms.shape[1], 1), terms.dtype)))
    rests = p.binary("rem", *(p.input((128, 128), "f32", scaled(s)) for s in (1e30, 1)))
    p.output(p.pool("mean", rests, [64, 128], [64, 128], [0, 0]))
    p.check(portable)


def test_the_weights_of_many_keys_are_not_rounded_to_f16(portable):
    """Each weight lies halfway between two subnormal halves, 1.2% from both."""
    keys = 414_252
    feeds = [np.zeros((1, 8), "f2"), np.ones((keys, 8), "f2"), np.ones((keys, 8), "f2")]
    # A cotangent, statistics and a delta that make each score's gradient its weight.
    feeds += [np.full((1, 8), 1 / 8, "f2"), np.float32([[0, np.log(keys)]]), np.zeros((1, 1), "f4")]
    p = Program()
    given = [p.input(x.shape, f"f{x.itemsize * 8}") for x in feeds]
    gradient = p.op(f"attention_gradient of 0 {names(given)} scale 1.0", given, (1, 8), "f16")
    p.output(p.attention(*given[:3]), gradient)
    got = harness.run(p.text(), feeds, device=portable)
    np.testing.assert_allclose(list(got.values()), np.ones((2, 1, 8)), rtol=2**-10)


def test_an_op_that_loops_after_a_long_row(portable):
    p = Program()
    x = p.input((140_000,), "i64", between(1 << 50, 1 << 60))
    p.output(p.binary("div", p.binary("sub", x, p.reduce("min", x, [0])), 1000003))
    p.check(portable)


def test_a_chain_of_ops_that_loop(portable):
    p = Program()
    x = p.transpose(p.input((64, 64), "i64", between(1 << 50, 1 << 60)), [1, 0])
    for _ in range(12):
        x = p.binary("add", x, p.binary("div", x, 1000003))
    p.output(x)
    assert harness.inspect(p.text())["dispatches"] >= 3
    p.check(portable)


def test_remainders_of_f64_without_int64(portable):
    p = Program()
    x = p.transpose(p.input((8, 9), "f64", scaled(1e300)), [1, 0])
    p.output(p.binary("mod", x, p.input((9, 8), "f64", scaled(1e-300))))
    p.check(harness.restricted(portable, int64=0), "--target", "native")


def test_a_given_fusion_that_loops_too_long_is_refused():
    p = Program()
    with p.fusion("loop"):
        p.output(p.pool("max", p.binary("rem", p.input((4000,)), 3), [4000], [1], [0]))
    with pytest.raises(Refused, match="a thread would loop"):
        harness.inspect(p.text())


def test_short_inner_loops_run_up_to_the_limit(portable):
    def windows(rows):
        p = Program()
        # Unrolling leaves the last axis whole and the middle one as a loop of three steps.
        x = p.input((rows, 3, 42), "f32", lambda rng, s: np.arange(np.prod(s)).reshape(s))
        p.output(p.pool("max", x, [rows, 3, 41], [1, 1, 2], [0] * 3))
        return p

    windows(12_900).check(portable)
    with pytest.raises(Refused, match="a thread would loop"):
        harness.inspect(windows(13_200).text())


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_padding_an_axis_beyond_2_to_the_30(device, mode):
    """The long tensors are never stored."""
    period, far = np.int8([5, 7, 11]), 900_000_000
    p, want = Program(), []
    axis = p.reshape(p.broadcast(p.input((3,), "i8"), (LONG // 3, 3)), (LONG,))
    for low, high in ((4, 40), (far, 0), (0, far)):
        padded = p.pad(mode, axis, [low], [high])
        step = (padded.shape[0] - 1) // 63
        for start, stride in ((0, 1), (padded.shape[0] - 1, -1), (0, step)):
            p.output(p.slice(padded, [start], [64], [stride]))
            at = start + np.arange(64) * stride - low
            folded = {"edge": at.clip(0, LONG - 1), "wrap": at % LONG}
            want.append(period[folded.get(mode, LONG - 1 - abs(LONG - 1 - abs(at))) % 3])
    got = harness.run(p.text(), [period], device=device)
    np.testing.assert_array_equal([*got.values()], want)


def test_reflecting_an_axis_that_may_be_long(device):
    p = Program()
    p.output(p.pad("reflect", p.input((symbol("n", 1, LONG),), "i8"), [9], [14]))
    p.check(device, at=[{"n": 1}, {"n": 2}, {"n": 5}])


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("scale", [0.6, 1.00037])
def test_interpolating_a_long_axis(device, mode, scale):
    """The first scale is taken for 3/5, and the second has no such fraction."""
    p, size = Program(), int(48_000 * scale)
    x, given = p.input((48_000,)), f"{{scale = {float(np.float32(scale))!r} : f64}}"
    p.output(p.op(f"resize {mode} half_pixel {x.name} axis 0 size [{size}] {given}", [x], (size,)))
    p.check(device)


def test_keys_beyond_2_to_the_24_stay_hidden_in_a_gradient(portable):
    """Only the first query has a cotangent, and it does not see the last key."""
    keys, zeros = 2**24 + 2, lambda *shape: np.zeros(shape, "f4")
    feeds = [
        zeros(2, 1),
        zeros(1, 1),
        zeros(1, 1),
        np.float32([[1], [0]]),
        zeros(2, 2),
        zeros(2, 1),
    ]
    p = Program()
    given = [p.input(x.shape) for x in feeds]
    given[1:3] = [p.broadcast(x, (keys, 1)) for x in given[1:3]]
    text = f"attention_gradient of 2 {names(given)} scale 1.0 causal [{keys - 2}]"
    p.output(p.slice(p.op(text, given, (keys, 1)), [keys - 4, 0], [4, 1], [1, 1]))
    (got,) = harness.run(p.text(), feeds, device=portable).values()
    assert got.ravel().tolist() == [1, 1, 1, 0]


def test_a_mask_for_more_than_2_to_the_31_scores(device):
    batch, length = symbol("batch", 1, 16), symbol("length", 1, 4096)
    p = Program()
    given = [p.input((batch, 12, length, 8)) for _ in "qkv"]
    p.output(p.attention(*given, mask=p.input((batch, 1, 1, length))))
    p.check(device, at=[{"batch": 2, "length": 37}])


def statistics(p, causal):
    given = [p.input((40, 8)), p.input((40, 8))]
    return p.op(f"attention_statistics {names(given)} scale 0.3 causal [{causal}]", given, (40, 2))


def large_heads(p, causal):
    return p.attention(*(p.input((20, 320)) for _ in "qkv"), causal=causal, scale=0.05)


FAR = 1 << 32
BEYOND = {
    "statistics": lambda p: statistics(p, 5 - FAR),
    "expanded": lambda p: large_heads(p, FAR - 9),
    "expanded sum": lambda p: large_heads(p, FAR // 2 - 1),
    "pool": lambda p: p.pool("max", p.input((5,)), [3], [FAR], [FAR]),
    "conv": lambda p: p.conv(p.input((1, 5, 3)), 2, [2], low=FAR, dilation=FAR),
    "stride": lambda p: p.conv(p.input((1, 1, 3)), 2, [3], stride=FAR, op="conv_transpose"),
    "causal": lambda p: p.attention(*(p.input((1, 99, 8)) for _ in "qkv"), causal=FAR - 9),
}


@pytest.mark.parametrize("name", BEYOND)
def test_positions_beyond_32_bits_are_right_or_refused(portable, name):
    p = Program()
    p.output(BEYOND[name](p))
    try:
        p.check(portable)
    except Refused as error:
        assert "positions beyond 2^31" in str(error)


@pytest.mark.parametrize("kind", ["max", "mean"])
def test_the_gradient_of_too_wide_a_window_is_refused(kind):
    p = Rerun()
    x = p.input((5, 5))
    window = [3, 3], [1, 1], [FAR, 1], [FAR, 1]
    p.output(*p.gradients(lambda x: p.total(p.pool(kind, x, *window)), [x]))
    with pytest.raises(Refused, match="too wide to take a gradient"):
        harness.inspect(p.text())


def test_columns_do_not_take_a_stride_beyond_32_bits():
    p = Program()
    spread = p.conv(p.input((1, 1, 3)), 2, [3], stride=FAR + 1, op="conv_transpose")
    p.output(p.using("col2im", spread))
    with pytest.raises(Refused, match="cannot compute this conv_transpose"):
        harness.inspect(p.text())


def test_the_estimate_of_time_knows_slow_types(tmp_path):
    def instructions(dtype, kind, **target):
        p = Program()
        x = p.input((1,), dtype)
        for _ in range(20):
            x = p.binary(kind, x, p.input((1,), dtype))
        p.output(x)
        (plan,) = check_model(p.text(), tmp_path, targets=[target])["plans"]
        return sum(evaluate(kernel["instructions"], []) for kernel in plan["kernels"])

    assert instructions("f32", "mul") < 20 * 16
    assert instructions("f64", "mul", float64=True, int64=True) > 20 * 64
    assert instructions("i64", "div") > 20 * 64 * 10

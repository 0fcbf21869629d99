"""Each algorithm for a contraction, forced, against the reference."""

import re

import harness
import numpy as np
import pytest
from programs import Program, symbol, with_epilogue

FLOATS = pytest.mark.parametrize("dtype", ["f32", "f16"])
WINDOWS = [
    ((2, 5, 7, 6), 9, (4, 3), dict(stride=2, low=1, high=2)),
    ((1, 4, 3, 16), 16, (2, 2), dict(stride=2)),
    ((2, 11, 3), 5, (2,), dict(stride=3, low=1)),
    ((1, 3, 4, 3, 4), 3, (2, 3, 2), dict(low=1)),
]


def dispatches(p):
    return harness.inspect(p.text())["dispatches"]


@FLOATS
@pytest.mark.parametrize("op, algorithm", [("conv", "im2col"), ("conv_transpose", "col2im")])
def test_columns(device, dtype, op, algorithm):
    p, side = Program(), symbol("side", 3, 9)
    for shape, channels, taps, options in [*WINDOWS, ((1, side, 4, 8), 8, (3, 3), dict(stride=2))]:
        y = p.conv(p.input(shape, dtype), channels, taps, op=op, **options)
        p.output(with_epilogue(p, p.using(algorithm, y)))
    assert dispatches(p) >= 2 * len(p.outputs)
    p.check(device, at=[dict(side=3), dict(side=8)])


@pytest.mark.parametrize("algorithm, emitter", [("direct", "loop"), ("implicit", "tiled")])
def test_one_kernel(device, algorithm, emitter):
    p = Program()
    for op, groups in [("conv", 1), ("conv_transpose", 1), ("conv", 8)]:
        y = p.conv(p.input((2, 5, 7, 8)), 16, (4, 4), stride=2, low=1, groups=groups, op=op)
        p.output(p.using(algorithm, y))
    assert harness.emit(p.text(), "optimized").count(f'graph.fusion "{emitter}"') == 3
    p.check(device)


@FLOATS
def test_phases(device, dtype):
    p = Program()
    y = p.conv(p.input((2, 5, 7, 8), dtype), 5, (4, 2), stride=2, low=1, op="conv_transpose")
    p.output(with_epilogue(p, p.using("phases", y)))
    assert "conv_transpose" not in harness.emit(p.text(), "optimized")
    p.check(device)


@FLOATS
def test_split_depth(device, dtype):
    p, depth = Program(), symbol("depth", 0, 300)
    for batch, m, k, n in [((), 19, 1031, 24), ((2,), 3, depth, 9)]:
        y = p.matmul(p.input((*batch, m, k), dtype), p.input((*batch, k, n), dtype))
        p.output(with_epilogue(p, p.using("split_k", y)))
    assert dispatches(p) == 4
    p.check(device, at=[dict(depth=n) for n in (0, 1, 193, 300)])


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_a_norm_adds_the_parts_and_stores_the_residual(device, precision):
    rng = np.random.default_rng(0)
    weights = dict(w=rng.normal(0, 0.04, (768, 32)), g=rng.normal(1, 0.1, 32))
    model = harness.onnx_model(
        """(float[19, 768] x, float[19, 32] r) => (float[19, 32] y) {
            p = MatMul(x, w)
            s = Add(p, r)
            n = LayerNormalization(s, g)
            t = Transpose(n)
            m = MatMul(n, t)
            q = MatMul(m, n)
            y = Add(q, s)
        }""",
        weights={name: values.astype(np.float32) for name, values in weights.items()},
    )
    flags = ["--precision", precision]
    fused = harness.emit(model, "optimized", *flags, device=device)
    assert "tensor<3x19x32xf32>" in fused and ':2 = graph.fusion "row"' in fused
    feeds = dict(x=rng.standard_normal((19, 768), "f"), r=rng.standard_normal((19, 32), "f"))
    got = harness.run(model, feeds, *flags, device=device)
    harness.assert_matches(got["y"], harness.run(model, feeds)["y"], precision)


def test_every_norm_of_a_long_stream_stores_the_residual():
    """A norm that stored only its branch would leave the later ones to add up the stream."""
    rng = np.random.default_rng(0)
    shapes = dict(up=(32, 1024), down=(1024, 32), bias=32, g=32)
    layers = 8
    body = "".join(
        f"""n{i} = LayerNormalization(s{i}, g{i})
            u{i} = MatMul(n{i}, up{i})
            h{i} = Relu(u{i})
            d{i} = MatMul(h{i}, down{i})
            b{i} = Add(bias{i}, d{i})
            s{i + 1} = Add(s{i}, b{i})
        """
        for i in range(layers)
    )
    model = harness.onnx_model(
        f"""(float[1, 19, 32] s0) => (float[1, 19, 32] y) {{
            {body} y = LayerNormalization(s{layers}, g0)
        }}""",
        weights={
            f"{name}{i}": rng.standard_normal(shape, "f")
            for name, shape in shapes.items()
            for i in range(layers)
        },
    )
    fused = harness.emit(model, "optimized", "--precision", "f16", device=harness.PORTABLE)
    norms = re.findall(r'graph.fusion "row"\((.*?)\)', fused)
    # The stream, the parts, the bias and the scale.
    assert [len(operands.split(",")) for operands in norms[1:]] == [4] * layers


@pytest.mark.parametrize("flags", [[], ["--no-fusion"]])
def test_parts_may_exceed_f16(device, flags):
    p = Program()
    a = p.input((16, 512), "f16", lambda _, s: np.full(s, 32) * np.repeat([1, -1], 256))
    b = p.input((512, 16), "f16", lambda _, s: np.full(s, 32) + np.eye(*s))
    p.output(p.using("split_k", p.matmul(a, b)))
    p.check(device, *flags)


def test_a_large_result_is_not_split():
    p = Program()
    p.output(p.matmul(p.input((16384, 100000), "f16"), p.input((100000, 16448), "f16")))
    assert "reduce" not in harness.emit(p.text(), "optimized", "--target", "portable")


def test_a_very_deep_product_is_split_unasked(portable):
    p = Program()
    p.output(p.matmul(p.input((2, 1_200_003)), p.input((1_200_003, 2))))
    p.check(portable)


def test_an_algorithm_that_does_not_apply_is_refused():
    p = Program()
    p.output(p.using("col2im", p.conv(p.input((1, 5, 5, 4)), 4, (3, 3))))
    with pytest.raises(harness.Refused, match="these can: direct, implicit, im2col"):
        harness.emit(p.text(), "kernel")

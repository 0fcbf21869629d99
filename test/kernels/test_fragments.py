"""Tiled kernels that know how lanes hold a matrix, against the reference."""

import json

import harness
import numpy as np
import pytest
from programs import Program, symbol, tiling, with_epilogue


@pytest.fixture
def side(matrices):
    """The side of the device's matrices."""
    listed = json.loads(harness.graphc("devices", "--json", device=matrices))
    target = next(entry for entry in listed if entry["default"])
    if matrices.name == "gpu" and not target["matrix_layout"]:
        pytest.skip("this GPU's matrix layout is unknown")
    return target["matrix_m"]


@pytest.mark.parametrize(
    "held, units, options",
    [
        ((2, 2), (2, 1, 1), dict(spill=0)),
        ((1, 1), (1, 2, 1), dict(spill=0, stages=2, ahead=1)),
        ((1, 3), (1, 2, 1), dict(spill=1, stages=2)),
        ((1, 2), (2, 2, 2), dict(spill=1, stages=2, ahead=1, unroll=2)),
    ],
)
def test_forced_direct_tilings(matrices, side, held, units, options):
    tile = (held[0] * units[0] * side, held[1] * units[1] * side, units[2] * side)
    config = tiling(tile, units, 1, 1) | dict(direct=1) | options
    rows, slices, p = symbol("rows", 1, 70), symbol("slices", 0, 7), Program()
    p.input((slices,), "f16")
    with p.fusion("tiled", **config):
        a, b = p.input((rows, slices * side), "f16"), p.input((slices * side, 10 * side), "f16")
        p.output(with_epilogue(p, p.matmul(a, b)))
    p.check(
        matrices, at=[dict(rows=37, slices=n) for n in (0, 1, 2, 7)] + [dict(rows=70, slices=4)]
    )


def test_workgroups_in_bands(device):
    """Whole bands, rows that fill none, and a batch."""
    rows, p = symbol("rows", 1, 70), Program()
    with p.fusion("tiled", **tiling((8, 8, 8), (4, 8, 1), 1, 0), band=3):
        p.output(p.matmul(p.input((2, rows, 11)), p.input((2, 11, 29))))
    p.check(device, at=[dict(rows=n) for n in (5, 24, 41, 70)])


def test_direct_convolutions(matrices, side):
    p = Program()
    for taps, spill, options in [(1, 0, dict(stride=2, groups=2)), (2, 0, dict(low=1, high=1))]:
        config = tiling((2 * side, 2 * side, side), (2, 1, 1), 2, 1, taps)
        with p.fusion("tiled", **config, direct=1, spill=spill, ahead=taps - 1):
            x = p.input((2, 7, 9, 2 * side), "f16")
            p.output(with_epilogue(p, p.conv(x, 4 * side, (3, 2), **options)))
    p.check(matrices)


def test_weights_are_packed_and_loaded_whole(matrices, side):
    rng = np.random.default_rng(0)
    weights = dict(w=rng.normal(0, 0.1, (96, 32, 3, 3)), v=rng.normal(0, 0.1, (96, 64)))
    model = harness.onnx_model(
        """(float[2, 32, 7, 5] x) => (float[2, 7, 5, 64] y) {
            c = Conv <pads = [1, 1, 1, 1]> (x, w)
            t = Transpose <perm = [0, 2, 3, 1]> (c)
            y = MatMul(t, v)
        }""",
        weights={name: values.astype(np.float32) for name, values in weights.items()},
    )
    kernels = harness.emit(model, "kernel", "--precision", "f16", device=matrices)
    assert kernels.count("direct = 1") == 2
    assert harness.inspect(model, "--precision", "f16", device=matrices)["dispatches"] == 3
    x = rng.standard_normal((2, 32, 7, 5), np.float32)
    got = harness.run(model, {"x": x}, "--precision", "f16", device=matrices)
    harness.assert_matches(got["y"], harness.run(model, {"x": x})["y"], "f16")


def test_an_operand_of_many_rows_is_packed_in_each_run(matrices, side):
    p = Program()
    p.output(p.matmul(p.input((2051, 48), "f16"), p.input((48, 32), "f16")))
    assert "direct = 1" in harness.emit(p.text(), "kernel", device=matrices)
    p.check(matrices)

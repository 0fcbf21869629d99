"""The attention kernels against the reference.

lavapipe compiles cooperative matrices slowly, so heads and tiles are small.
"""

import harness
import numpy as np
import pytest
from programs import Program, symbol

FLOATS = pytest.mark.parametrize("dtype", ["f32", "f16"])
LOWEST = np.finfo(np.float32).min


def operands(p, batch, queries, keys, depth, width, dtype):
    shapes = [(queries, depth), (keys, depth), (keys, width)]
    return [p.input((*batch, *shape), dtype) for shape in shapes]


def small_tiles(p, device, dtype, held=1, stages=1, **more):
    """Two units, and steps of one or two fragments."""
    rows = {"native": 8, "gpu": 16}.get(device.name, 1) if dtype == "f16" else 1
    config = dict(tile_q=2 * held * rows, tile_k=max(rows, 8), units=2, stages=stages)
    return p.fusion("attention", **config, **more)


def padding(rng, shape):
    """Row 0 keeps every key, row 1 only the last ones, and rows 2 and 3 none."""
    mask = rng.normal(0, 1, shape)
    mask[1, ..., :-3] = -np.inf
    mask[2], mask[3] = LOWEST, -np.inf
    return mask


@FLOATS
def test_symbolic_lengths_with_a_cache(device, dtype):
    queries, keys = symbol("queries", 0, 40), symbol("keys", 0, 70)
    p = Program()
    with small_tiles(p, device, dtype, held=2, stages=2):
        p.output(p.attention(*operands(p, [2], queries, keys, 5, 7, dtype), causal=keys - queries))
    lengths = [(37, 37), (1, 70), (40, 64), (19, 6), (3, 0), (0, 3)]
    p.check(device, at=[dict(queries=q, keys=k) for q, k in lengths])


@FLOATS
def test_masks_and_rows_that_see_nothing(device, dtype):
    p = Program()
    for rows, guarded in [(1, False), (19, True)]:
        with small_tiles(p, device, dtype):
            mask = p.input((4, rows, 21), "f32", padding)
            p.output(p.attention(*operands(p, [4], 19, 21, 8, 8, dtype), mask, guarded=guarded))
    p.check(device)


def test_keys_in_parts(matrices):
    """The second part may see no key, or only hidden ones."""
    side = 16 if matrices.name == "gpu" else 8
    keys, p = symbol("keys", 0, 70), Program()
    with p.fusion("attention", tile_q=2 * side, tile_k=2 * side, units=2, parts=2, stages=2):
        mask = p.input((4, 19, keys), "f32", padding)
        p.output(p.attention(*operands(p, [4], 19, keys, 8, 8, "f16"), mask, causal=keys - 19))
    p.check(matrices, at=[dict(keys=n) for n in (0, 3, 19, 41, 70)])


def test_matrices_of_an_unknown_layout(matrices):
    p = Program()
    with small_tiles(p, matrices, "f16", fragments=0):
        mask = p.input((4, 19, 21), "f32", padding)
        q, k, v = operands(p, [4], 19, 21, 8, 8, "f16")
        p.output(p.attention(p.binary("mul", q, 9), k, v, mask, causal=2, guarded=True))
    assert "tile_join" not in harness.emit(p.text(), "kernel", device=matrices)
    p.check(matrices)


@FLOATS
def test_scores_that_rise_and_fall_steeply(device, dtype):
    def keys(_, shape):
        slopes = np.reshape([0.1, 1, -1, 1500], (4, 1, 1))
        return np.broadcast_to(slopes * np.arange(shape[1])[:, None], shape)

    p = Program()
    with small_tiles(p, device, dtype):
        q, k = p.input((4, 9, 8), dtype), p.input((4, 40, 8), dtype, keys)
        p.output(p.attention(q, k, p.input((4, 40, 8), dtype)))
    p.check(device)


@FLOATS
def test_a_nan_spoils_only_the_rows_that_see_it(device, dtype):
    def keys(rng, shape):
        values = rng.normal(0, 1, shape)
        values[9, 2] = np.nan
        return values

    p = Program()
    with small_tiles(p, device, dtype):
        q, k = p.input((18, 8), dtype), p.input((18, 8), dtype, keys)
        p.output(p.attention(q, k, p.input((18, 8), dtype), causal=0))
    p.check(device)


@FLOATS
def test_grouped_heads_are_split_and_merged_in_one_kernel(device, dtype):
    def heads(count):
        return p.transpose(p.reshape(p.input((2, 11, count * 16), dtype), (2, 11, count, 16)), swap)

    def shared():
        repeated = p.broadcast(p.reshape(heads(2), (2, 2, 1, 11, 16)), (2, 2, 3, 11, 16))
        return p.reshape(repeated, (2, 6, 11, 16))

    p, swap = Program(), [0, 2, 1, 3]
    y = p.reshape(p.transpose(p.attention(heads(6), shared(), shared()), swap), (2, 11, 96))
    p.output(p.binary("add", y, p.input((96,), dtype)))
    p.check(device)
    assert harness.emit(p.text(), "optimized", device=device).count("graph.fusion") == 1


def test_large_heads_with_and_without_a_kernel(device):
    p = Program()
    for depth, width in [(64, 80), (300, 4)]:
        mask = p.input((4, 1, 35), "f32", padding)
        q, k, v = operands(p, [4], 21, 35, depth, width, "f32")
        p.output(p.attention(q, k, v, mask, scale=0.1, causal=20, guarded=True))
    p.check(device)
    assert harness.emit(p.text(), "optimized", device=device).count("graph.attention") == 1


def test_a_config_that_does_not_fit_is_refused():
    p = Program()
    with p.fusion("attention", tile_q=512, units=128):
        p.output(p.attention(*operands(p, [], 9, 9, 64, 64, "f32")))
    with pytest.raises(harness.Refused, match="exceeds this target"):
        harness.emit(p.text(), "kernel")

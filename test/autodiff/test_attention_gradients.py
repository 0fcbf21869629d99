"""The kernels of attention's backward pass against the reference.

lavapipe compiles cooperative matrices slowly, so heads are small.
"""

import re

import harness
import numpy as np
import pytest
from gradient_programs import Rerun, skip_unless_full
from programs import names, symbol


@pytest.fixture(params=["f32", "f16"])
def dtype(request, device):
    """Teams of threads run f32 on the portable target, and matrices f16 on the native one."""
    if (device.name, request.param) in [("portable", "f16"), ("native", "f32")]:
        skip_unless_full()
    return request.param


def add_gradients(p, batch, queries, keys, depth, width, dtype, mask=None, **options):
    shapes = [(*batch, queries, depth), (*batch, keys, depth), (*batch, keys, width)]
    p.output(
        *p.gradients(
            lambda *qkv: p.project(p.attention(*qkv, mask, **options)), p.operands(shapes, dtype)
        )
    )


def test_symbolic_lengths_with_a_cache(device, dtype):
    queries, keys = symbol("queries", 0, 70), symbol("keys", 0, 90)
    p = Rerun()
    add_gradients(p, [2], queries, keys, 5, 11, dtype, causal=keys - queries, guarded=True)
    lengths = [(70, 70), (1, 90), (37, 64), (69, 6), (3, 0), (0, 3)]
    p.check(device, at=[dict(queries=q, keys=k) for q, k in lengths])


@pytest.mark.parametrize("rows", [1, 19])
def test_masks_and_rows_that_see_nothing(device, dtype, rows):
    def padding(rng, shape):
        mask = rng.normal(0, 1, shape)
        mask[1, ..., :-3] = -np.inf
        mask[2], mask[3] = np.finfo(np.float32).min, -np.inf
        # Scores that are far from zero, and that a large mask does not quite absorb.
        mask[4] -= 300
        return mask

    p = Rerun()
    mask = p.input((5, rows, 21), "f32", padding)
    add_gradients(p, [5], 19, 21, 8, 8, dtype, mask, guarded=True)
    p.check(device)


def test_several_rows_of_fragments_in_a_unit(device, dtype):
    rows = {"native": 8, "gpu": 16}.get(device.name, 1) if dtype == "f16" else 1
    p = Rerun()
    for of in (None, 1):
        with p.fusion("attention_backward", tile_own=4 * rows, tile_step=max(rows, 4), units=2):
            given = [p.input((2, n, 7), dtype) for n in (45, 39, 39, 45)[: 4 if of else 2]]
            given += [p.input((2, 45, n), "f32") for n in (2, 1) if of]
            name = f"attention_gradient of {of}" if of else "attention_statistics"
            shape, result = (given[1].shape, dtype) if of else ((2, 45, 2), "f32")
            p.output(p.op(f"{name} {names(given)} scale 0.2 causal [3]", given, shape, result))
    p.check(device)


def test_a_head_without_a_kernel(portable):
    p = Rerun()
    add_gradients(p, [2], 5, 7, 300, 3, "f32", causal=2)
    p.check(portable)


def test_no_scores_are_stored():
    p = Rerun()
    add_gradients(p, [2, 3], 1000, 1000, 64, 64, "f16", causal=0)
    text = harness.emit(p.text(), "optimized")
    assert not re.search("1000x1000", text)
    assert text.count('"attention_backward"') == 4

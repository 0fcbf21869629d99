"""Queued work on a device whose memory is not coherent, and whose submits must be short."""

WORK = """
    import numpy as np, graphc as gc
    rng = np.random.default_rng(0)
    w = rng.normal(0, 0.1, (96, 96)).astype(np.float32)
    step = gc.jit(lambda x, w, scale: gc.tanh(x @ w) * scale)
    want = rng.normal(0, 1, (300, 96)).astype(np.float32)
    x, weights = gc.tensor(want), gc.tensor(w)
    for scale in np.float32([2, 3, 0.5]):
        before = gc.stats()
        x, want = step(x, weights, gc.tensor(scale)), np.tanh(want @ w) * scale
        np.testing.assert_allclose(x.numpy(), want, atol=1e-4)
    print(gc.stats().submits - before.submits, gc.stats().waits - before.waits)
"""


def test_memory_that_must_be_flushed_and_invalidated(python):
    assert python(WORK, GRAPHC_VULKAN_RESTRICT="coherent_memory=0") == "1 1\n"


def test_one_long_dispatch_takes_several_submits_and_one_wait(python):
    submits, waits = map(int, python(WORK, GRAPHC_VULKAN_RESTRICT="submit_microseconds=1").split())
    assert submits > 4 and waits == 1

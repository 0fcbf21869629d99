"""Shapes that depend on data, compiled once and compared with onnxruntime."""

import json

import harness
import numpy as np
import pytest
from batch import Batch
from compiled import Compiled
from harness import Refused, assert_matches, onnx_model

RANDOM = np.random.default_rng(3)


def sparse(*shape, density=0.3):
    values = RANDOM.integers(1, 5, shape) * (RANDOM.random(shape) < density)
    return values.astype(np.float32)


SELECTIONS = """(float[n,7,3] x, bool[m] keep)
    => (int64[3,a] where, float[b,7,3] rows, float[c] flat, float mean) {
    where = NonZero(x)  rows = Compress <axis = 0> (x, keep)  flat = Compress(x, keep)
    at = Transpose(where)  found = GatherND(x, at)  mean = ReduceSum <keepdims = 0> (found) }"""


def test_nonzero_and_compress(backend, tmp_path):
    model = Compiled(onnx_model(SELECTIONS), backend, tmp_path, n="0..500", m="0..500")
    assert model.waits() == ["where", "rows", "flat"]
    model.check(x=sparse(433, 7, 3), keep=sparse(400) > 0)
    model.check(x=sparse(2, 7, 3, density=1), keep=np.ones(9, bool))
    model.check(x=sparse(5, 7, 3, density=0), keep=np.zeros(5, bool))


def test_unique(backend):
    batch = Batch(opset=20)
    batch.case("Unique", batch.given(sparse(37, 11)), outputs=4)
    rows = batch.given(sparse(5, 61, 1, density=0.1), np.int64)
    batch.case("Unique", rows, axis=-2, sorted=0, outputs=4)
    batch.check(backend)


SIZED = """(float[n] x) => (float[a] top, int64[a] at, float[b] part, int64[c] steps,
    float[d,2] filled, float[e] tiled, float[f,2] pairs, float[d,2] wide, float[g] halves)
    <float zero = {0}, float half = {0.5}, int64 first = {0}, int64 three = {3}, int64[1] two = {2},
     int64[1] ten = {10}, int64[1] start = {0}, int64[1] few = {4}> {
    positive = Greater(x, zero)  ones = Cast <to = 7> (positive)  count = ReduceSum(ones)
    k = Min(count, ten)  top, at = TopK(x, k)
    from = Sub(count, ten)  part = Slice(x, from, count)
    limit = Squeeze(count)  steps = Range(first, limit, three)
    shape = Concat <axis = 0> (k, two)  filled = ConstantOfShape(shape)
    pair = Slice(x, start, two)  tiled = Tile(pair, k)  pairs = Reshape(tiled, shape)
    wide = Expand(pair, shape)
    end = Cast <to = 1> (limit)  halves = Range(zero, end, half) }"""


def test_sizes_that_are_computed(backend, tmp_path):
    model = Compiled(onnx_model(SIZED), backend, tmp_path, n="2..400")
    for positives in (0, 4, 333):
        x = np.arange(-350.0, 0, dtype=np.float32) + positives + 0.5
        model.check(x=RANDOM.permutation(x))


def test_a_size_without_a_bound(backend):
    model = onnx_model(
        "(int64[999] x) => (float[n] y) { n = ReduceMax(x)  y = ConstantOfShape(n) }"
    )
    x = np.full(999, 7)
    with pytest.raises(Refused, match=r'(?s)node "y".*decides a shape.*"x".*--dim y.size=0'):
        harness.run(model, {"x": x}, device=backend)
    got = harness.run(model, {"x": x}, "--dim=y.size=0..7", device=backend)
    assert_matches(got["y"], np.zeros(7, np.float32))
    with pytest.raises(Refused, match=r'(?s)node "y".*y.size 8.*--dim y.size=0..8'):
        harness.run(model, {"x": x + 1}, "--dim=y.size=0..7", device=backend)
    with pytest.raises(Refused, match=r"y.size -7"):
        harness.run(model, {"x": -x}, "--dim=y.size=0..7", device=backend)
    with pytest.raises(Refused, match='extent named "z.size"'):
        harness.run(model, {"x": x}, "--dim=z.size=0..7", device=backend)


# Filters by score, suppresses, and gathers the boxes that are left, as detectors do.
DETECTOR = """(float[n,4] raw, float[2,n] scores, float least)
    => (float[k,4] kept, int64[k,3] chosen)
    <int64[1] most = {9223372036854775807}, float[1] overlap = {0.3}, int64[1] zero = {0},
     int64 column = {2}> {
    best = ReduceMax <keepdims = 0> (scores, zero)  good = Greater(best, least)
    boxes = Compress <axis = 0> (raw, good)  left = Compress <axis = 1> (scores, good)
    b = Unsqueeze(boxes, zero)  s = Unsqueeze(left, zero)
    chosen = NonMaxSuppression(b, s, most, overlap, least)
    at = Gather <axis = 1> (chosen, column)  kept = Gather(boxes, at) }"""


def random_boxes(*shape):
    corners = RANDOM.uniform(0, 100, (*shape, 2))
    boxes = np.concatenate([corners, corners + RANDOM.uniform(-25, 25, (*shape, 2))], -1)
    return boxes.astype(np.float32)


def test_a_detector(backend, tmp_path):
    model = Compiled(onnx_model(DETECTOR), backend, tmp_path, n="0..300")
    feeds = {"raw": random_boxes(211), "scores": RANDOM.random((2, 211), np.float32).round(2)}
    assert len(model.check(**feeds, least=np.float32(0.2))["kept"]) > 100
    assert len(model.check(**feeds, least=np.float32(2))["kept"]) == 0


def test_suppression_in_batches(backend):
    batch = Batch(opset=20)
    boxes, scores = batch.given(np.abs(random_boxes(2, 41))), batch.input((2, 3, 41))
    batch.case("NonMaxSuppression", boxes, scores, [5], [0.1], center_point_box=1)
    batch.case("NonMaxSuppression", boxes, scores)
    batch.check(backend)


def test_the_command_shows_and_times_a_program_that_waits(portable, tmp_path):
    path = harness.save_model(
        onnx_model("(float[300] x) => (int64[1,n] y) { r = Relu(x)  y = NonZero(r) }"), tmp_path
    )
    text = harness.graphc("inspect", path, device=portable)
    assert 'node "y" (NonZero) needs y.count from the device' in text
    assert "cannot be recorded" in text
    assert harness.inspect(path)["waits"] == [
        {"node": "y", "type": "NonZero", "symbols": ["y.count"]}
    ]
    assert "bind node" in harness.emit(path, "dot")
    flags = ["--json", "--profile", "--duration=0", "--warm-up=0"]
    record = json.loads(harness.graphc("bench", path, *flags, device=portable))
    assert len(record["profile"]) == record["dispatches"]


@pytest.mark.parametrize("form", ["graph", "optimized"])
def test_the_text_of_a_program_runs(form, portable):
    text = harness.emit(onnx_model(DETECTOR), form, "--dim=n=50")
    feeds = {"raw": random_boxes(50), "scores": RANDOM.random((2, 50), np.float32)}
    feeds["least"] = np.float32(0.5)
    want = harness.run(onnx_model(DETECTOR), feeds)
    assert_matches(harness.run(text, feeds, device=portable), want)

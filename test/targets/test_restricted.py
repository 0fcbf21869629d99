"""Programs run on devices that hide features, lower limits, or split every submit."""

import json

import harness
import numpy as np
import pytest
from every_emitter import every_emitter
from harness import Refused, assert_matches, onnx_model, restricted
from programs import Program, symbol
from target_limits import FULL, modelled_gpus

ROWS = [{"rows": 70}, {"rows": 3}]


def described(device):
    return json.loads(harness.graphc("devices", "--json", device=device))[0]


def test_features_and_limits_only_go_down(native):
    whole = described(native)
    limits = {"int64": 0, "shared_memory_bytes": 20000, "max_workgroup_size": 1 << 20}
    lesser = described(restricted(native, **limits))
    assert lesser == whole | {"int64": False, "shared_memory_bytes": 20000} != whole


@pytest.mark.parametrize("key", ["float16", "storage16", "subgroup_size", "matrix_k"])
def test_matrices_go_with_what_they_need(native, key):
    lesser = described(restricted(native, **{key: 0}))
    assert not any(lesser[f"matrix_{part}"] for part in ("m", "n", "k", "layout"))


def test_a_subgroup_size_that_the_device_lacks_gives_none(native):
    lesser = described(restricted(native, subgroup_size=2))
    assert lesser["subgroup_size"] == 0 and not lesser["subgroup_collectives"]


@pytest.mark.parametrize(
    "text,message",
    [
        ("int64=0,f16=0", '"f16" is unknown\nnote: the keys are .*float16'),
        ("int64", '"int64" is not of the form KEY=NUMBER'),
        ("int64=no", '"int64=no" is not of the form'),
        ("shared_memory_bytes=1024", "shared_memory_bytes at least 16384"),
    ],
)
def test_a_wrong_restriction_is_named(portable, text, message):
    with pytest.raises(Refused, match=f"GRAPHC_VULKAN_RESTRICT: .*{message}"):
        harness.graphc("devices", device=portable, environment={"GRAPHC_VULKAN_RESTRICT": text})


def test_a_module_takes_the_plan_that_is_left(native, tmp_path):
    model = onnx_model("(int64[5] x) => (int64[5] y) { y = Mul(x, x) }")
    source, x = harness.save_model(model, tmp_path), np.arange(5) << 29
    harness.graphc("compile", source, "-o", tmp_path / "both.gcm", device=native)
    harness.graphc("compile", source, "-o", tmp_path / "one.gcm", "--target=native", device=native)
    lesser = restricted(native, int64=0)
    assert_matches(harness.run(tmp_path / "both.gcm", {"x": x}, device=lesser)["y"], x * x)
    with pytest.raises(Refused, match="needs int64"):
        harness.run(tmp_path / "one.gcm", {"x": x}, device=lesser)


@pytest.mark.parametrize("target", modelled_gpus("mali-valhall"), ids=lambda t: t["name"])
def test_with_no_more_than_a_modelled_gpu(native, target):
    limits = {key: int(value) for key, value in target.items() if key != "name"}
    every_emitter("f16", backward=FULL).check(restricted(native, **limits), at=ROWS)


@pytest.mark.parametrize("name", harness.LESSER_DEVICES if FULL else ["split"])
def test_on_each_lesser_device(name):
    if not (device := harness.LESSER_DEVICES[name]):
        pytest.skip("its driver is not installed: see docs/testing.md")
    every_emitter("f32", backward=FULL).check(device, at=ROWS)


def test_a_grid_that_is_folded_and_then_cut(portable):
    p = Program()
    p.output(p.reduce("sum", p.input((symbol("rows", 1, 5000), 64)), [1]))
    device = restricted(portable, max_grid_width=7, submit_microseconds=8)
    p.check(device, "--target", "native", at=[{"rows": 5000}, {"rows": 130}])


def test_weights_spread_over_small_allocations(portable):
    weights = {f"w{i}": np.random.default_rng(i).random(700, np.float32) for i in range(3)}
    graph = "(float[700] x) => (float[700] y) { a = Add(x, w0) b = Mul(a, w1) y = Max(b, w2) }"
    model, feeds = onnx_model(graph, weights=weights), {"x": weights["w0"]}
    device = restricted(portable, max_allocation_bytes=4096)
    harness.assert_matches_reference(model, feeds, device=device)
    with pytest.raises(Refused, match="allows at most 2048 bytes in one allocation"):
        harness.run(model, feeds, device=restricted(portable, max_allocation_bytes=2048))


def test_subnormal_halves_survive(device):
    p = Program()
    x = p.input((64,), "f16", lambda rng, shape: np.arange(64) * 2.0**-22)
    p.output(p.cast(x, "f32"), p.binary("mul", x, 0.5))
    p.check(device)

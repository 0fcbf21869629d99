"""graphc compile, every --emit, and inspect."""

import json
import subprocess
from xml.etree import ElementTree

import demo_model
import numpy as np
import pytest
from harness import NEW_STACK, Refused, assert_matches, call, emit, graphc, inspect, onnx_model, run

RANGE = ["--dim", "batch=1..32"]
RELU = onnx_model("(float[5] x) => (float[5] y) { y = Relu(x) }")


def test_one_module_runs_every_batch_in_its_range(net, images, device, tmp_path):
    module = tmp_path / "net.gcm"
    graphc("compile", net, *RANGE, "--precision", "f16", "-o", module, device=device)
    want = run(net, {"image": images})["direction"]
    for batch in range(1, 33):
        got = run(module, {"image": images[:batch]}, device=device)
        assert_matches(got["direction"], want[:batch], "f16")
    with pytest.raises(Refused, match=r"axis 0 must be 1\.\.32, not 33"):
        run(module, {"image": np.concatenate([images, images[:1]])}, device=device)


def test_the_default_targets_are_native_and_portable(net, images, native, portable, tmp_path):
    module, feeds = tmp_path / "net.gcm", {"image": images[:2]}
    graphc("compile", net, *RANGE, "--precision", "f16", "-o", module, device=native)
    record = inspect(module)
    assert [name.split()[0] for name in record["targets"]] == ["llvmpipe", "portable"]
    assert record["requires"]["matrix_m"] == 8
    assert inspect(module, "--target", "portable")["requires"]["matrix_m"] == 0
    assert_matches(run(module, feeds, device=portable), run(net, feeds), "f16")


def test_a_module_without_a_plan_for_the_device_is_refused(net, images, native, portable, tmp_path):
    module = tmp_path / "net.gcm"
    flags = ["--precision", "f16", "--target", "native", "-o", module]
    graphc("compile", net, *RANGE, *flags, device=native)
    with pytest.raises(Refused, match="net.gcm: .*matri"):
        run(module, {"image": images[:1]}, device=portable)


def test_no_driver_is_needed(net, no_driver, tmp_path):
    module = tmp_path / "net.gcm"
    done = call("compile", net, *RANGE, "-o", module, environment=no_driver)
    assert done.returncode == 0
    assert "portable target alone" in done.stderr
    for model in ([module], [net, *RANGE, "--target", "portable"]):
        done = call("inspect", *model, "--json", environment=no_driver)
        assert (done.stderr, json.loads(done.stdout)["targets"]) == ("", ["portable"])


def test_the_same_input_gives_the_same_bytes(net, tmp_path):
    for name in ("a.gcm", "b.gcm"):
        graphc("compile", net, *RANGE, "--target", "portable", "-o", tmp_path / name)
    assert (tmp_path / "a.gcm").read_bytes() == (tmp_path / "b.gcm").read_bytes()


def test_inspect(net):
    record = inspect(net, *RANGE)
    assert record["inputs"] == [{"name": "image", "dtype": "f32", "shape": ["batch", 3, 64, 64]}]
    assert record["outputs"] == [{"name": "direction", "dtype": "f32", "shape": ["batch", 8]}]
    assert record["symbols"] == [{"name": "batch", "min": 1, "max": 32}]
    assert record["kernels"] <= record["dispatches"] == len(record["schedule"])
    assert record["layout_conversions"] <= 1
    assert record["arena_bytes"] >= record["peak_live_bytes"] >= 32 * 32 * 32 * 32 * 4
    assert record["weight_bytes"] >= 4 * (32 * 3 * 49 + 32 * 32 * 9)
    fused = [{node["name"] for node in step["nodes"]} for step in record["schedule"]]
    assert any({"filters", "norm", "rectify"} <= nodes for nodes in fused)
    assert inspect(net, *RANGE, "--no-fusion")["dispatches"] > record["dispatches"]

    text = graphc("inspect", net, *RANGE, "--target", "portable")
    assert "image: f32[batch, 3, 64, 64]" in text
    assert "filters (Conv)" in text


@pytest.mark.parametrize(
    "phase, has, lacks",
    [
        ("graph", 'loc("filters"', "graph.fusion"),
        ("optimized", "graph.fusion", "kernel.func"),
        ("kernel", "kernel.launch", "graph.fusion"),
        ("schedule", "schedule.dispatch", "kernel.launch"),
    ],
)
def test_phases(net, phase, has, lacks):
    text = emit(net, phase, *RANGE)
    assert has in text
    assert lacks not in text


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_every_kernel_passes_spirv_val(net, precision, device, tmp_path):
    flags = [*RANGE, "--precision", precision]
    emit(net, "spirv", *flags, "-o", tmp_path / "kernels", device=device)
    files = list(tmp_path.glob("kernels/*.spv"))
    assert len(files) == inspect(net, *flags, device=device)["kernels"]
    if device.name == "gpu" and not NEW_STACK:
        pytest.skip("Debian's spirv-val predates cooperative matrices")
    validator = f"{NEW_STACK}/bin/spirv-val" if device.name != "portable" else "spirv-val"
    for file in files:
        subprocess.run([validator, "--target-env", "vulkan1.2", file], check=True)


def test_a_spirv_file_holds_one_kernel(net, tmp_path):
    emit(RELU, "spirv", "-o", tmp_path / "relu.spv")
    assert (tmp_path / "relu.spv").read_bytes().startswith(b"\x03\x02\x23\x07")
    with pytest.raises(Refused, match="give -o FOLDER/"):
        emit(net, "spirv", *RANGE)


@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize("language, flags", [("glsl", []), ("hlsl", ["-D", "-e", "main"])])
def test_shading_languages_compile_again(net, language, flags, precision, tmp_path):
    folder = tmp_path / "shaders"
    graphc("compile", net, *RANGE, "--precision", precision, "--emit", language, "-o", folder)
    files = list(folder.iterdir())
    assert len(files) == inspect(net, *RANGE, "--precision", precision)["kernels"]
    for file in files:
        command = ["glslangValidator", "--target-env", "vulkan1.2", "-S", "comp", *flags, file]
        subprocess.run([*command, "-o", tmp_path / "again.spv"], check=True)


def test_kernels_are_joined_on_standard_output(net):
    text = graphc("compile", net, *RANGE, "--emit", "msl")
    assert text.count("kernel void ") == text.count(".metal\n") == inspect(net, *RANGE)["kernels"]


def test_the_picture_shows_names_and_cuts():
    model = demo_model.make_model()
    awkward = 'a<b> & "c" \\N [d] {e|f} é'
    model.graph.node[0].name = awkward
    dot = emit(model, "dot", *RANGE)
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    assert svg.stderr == b""
    text = " ".join("".join(ElementTree.fromstring(svg.stdout).itertext()).split())
    for part in (f"Conv {awkward}", "Relu rectify", "cut: ", "image", "f32[batch, 8]"):
        assert part in text

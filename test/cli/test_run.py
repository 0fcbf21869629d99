"""graphc run."""

import io
import os
import pty
import re
import subprocess

import demo_model
import numpy as np
import onnxruntime
import pytest
from harness import (
    GRAPHC,
    REFERENCE,
    Refused,
    assert_matches,
    call,
    emit,
    graphc,
    inspect,
    onnx_model,
    run,
    save_model,
)

ADD = onnx_model("(float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }")
SYMBOLIC = """
!t = tensor<?x3xf32, #graph.dims<"rows[1..8]">>
func.func @twice(%x: !t) -> !t {
  %y = graph.binary add %x, %x : !t
  return %y : !t
}"""


def test_the_demo_finds_the_direction(tmp_path, device):
    demo_model.main(tmp_path)
    summary = graphc(
        "run", tmp_path / "stripes.onnx", "-i", tmp_path / "stripes.png", device=device
    )
    assert summary.startswith("direction: f32[1, 8]\n")
    assert f"top five: {demo_model.PICTURE_CLASS} (0.9" in summary


@pytest.mark.parametrize("flags", [[], ["--no-fusion"], ["--precision", "f16"]], ids=str)
def test_matches_onnxruntime(net, images, flags, device):
    feeds = {"image": images[:1]}
    want = onnxruntime.InferenceSession(net).run(None, feeds)[0]
    got = run(net, feeds, *flags, device=device)["direction"]
    assert_matches(got, want, "f16" if "f16" in flags else "f32")


def test_summary(tmp_path):
    model = onnx_model(
        """(float[20] x) => (float[20] y, int64[1] best, float[20] logs)
        { y = Neg(x)  best = ArgMax(x)  logs = Log(x) }"""
    )
    np.save(tmp_path / "x.npy", np.arange(-1, 19, dtype=np.float32))
    text = graphc("run", save_model(model, tmp_path), "-i", tmp_path / "x.npy", device=REFERENCE)
    assert text.splitlines()[:6] == [
        "y: f32[20]",
        "  min -18  max 1  mean -8.5  std 5.76628",
        "  top five: 0 (1) 1 (-0) 2 (-1) 3 (-2) 4 (-3)",
        "best: i64[1]",
        "  values 19",
        "logs: f32[20]",
    ]
    assert "not finite: 1 NaN, 1 infinite" in text


def test_an_input_may_decide_a_shape(device):
    model = onnx_model("(float[6] x, int64[2] s) => (float[a, b] y) { y = Reshape(x, s) }")
    x = np.arange(6, dtype=np.float32)
    got = run(model, {"x": x, "s": np.array([3, 2])}, device=device)
    assert_matches(got["y"], x.reshape(3, 2))


def test_a_weight_listed_as_an_input_may_be_replaced():
    ones = np.ones(2, np.float32)
    model = onnx_model(
        "(float[2] x, float[2] w) => (float[2] y) { y = Add(x, w) }", weights={"w": 10 * ones}
    )
    assert_matches(run(model, {"x": ones})["y"], 11 * ones)
    assert_matches(run(model, {"x": ones, "w": 2 * ones})["y"], 3 * ones)


def test_extents_of_inputs_must_agree():
    with pytest.raises(Refused, match='n is 2 in input "a", but 3 in input "b"'):
        run(ADD, {"a": np.ones(2, np.float32), "b": np.ones(3, np.float32)})


@pytest.mark.parametrize("flags", [[], ["--dim", "rows=5"], ["--shape", "input0=2..6x3"]], ids=str)
def test_mlir_text(flags, device):
    x = np.arange(15, dtype=np.float32).reshape(5, 3)
    assert_matches(run(SYMBOLIC, [x], *flags, device=device), {"output0": 2 * x})


def test_extents_of_mlir_text_are_narrowed():
    assert "tensor<5x3xf32>" in emit(SYMBOLIC, "graph", "--dim", "rows=5")
    assert "rows[2..6]" in emit(SYMBOLIC, "graph", "--shape", "input0=2..6x3")
    for flags, message in [
        (["--dim", "rows=9"], "rows cannot be 9: the model allows 1..8"),
        (["--dim", "columns=3"], 'no extent called "columns"'),
        (["--shape", "input0=2x4"], "gives 4 to axis 1 .* already 3"),
        (["--shape", "input0=2"], "gives 1 axes"),
        (["--shape", "input0=2x3", "--dim", "rows=4"], "gives 2 to axis 0 .* already 4"),
    ]:
        with pytest.raises(Refused, match=message):
            emit(SYMBOLIC, "graph", *flags)


@pytest.mark.parametrize("phase", ["graph", "optimized", "kernel"])
def test_emitted_text_runs_again(net, images, phase, device):
    feeds = {"image": images[:2]}
    text = emit(net, phase, "--dim", "batch=1..4", device=device)
    assert_matches(run(text, feeds, device=device), run(net, feeds))


def test_an_edited_config_is_obeyed(device):
    text = emit(ADD, "optimized", "--dim", "n=999", device=device)
    text = text.replace("attributes {cut", "attributes {config = {threads = 24}, cut")
    assert inspect(text, device=device)["schedule"][0]["workgroup_size"] == 24
    a = np.arange(999, dtype=np.float32)
    assert_matches(run(text, {"a": a, "b": 2 * a}, device=device)["y"], 3 * a)


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_check_passes(net, images, precision, device, tmp_path):
    np.save(tmp_path / "x.npy", images[:1])
    flags = ["--check", "--validate", "--precision", precision]
    done = call("run", net, "-i", tmp_path / "x.npy", *flags, device=device)
    assert done.returncode == 0, done.stderr
    assert 'output "direction" matches the reference' in done.stderr


def overflowing_model():
    """Fine in f32. In f16, the result of "grow" is too large."""
    weight = np.random.default_rng(0).random((16, 16, 3, 3), np.float32) / 64
    return onnx_model(
        """(float[1, 16, 12, 12] x) => (float[1, 16, 6, 6] y) {
            ["first"] a = Conv(x, plain)  ["grow"] b = Conv(a, large)  ["shrink"] y = Conv(b, plain)
        }""",
        weights={"plain": weight, "large": weight * 1e3},
    )


def test_check_names_the_kernel_that_overflows(device):
    feeds = {"x": np.full((1, 16, 12, 12), 100, np.float32)}
    assert np.isfinite(run(overflowing_model(), feeds, "--check", device=device)["y"]).all()
    with pytest.raises(Refused) as refusal:
        run(overflowing_model(), feeds, "--check", "--precision", "f16", device=device)
    message = str(refusal.value)
    assert 'output "y" does not match the reference' in message
    assert re.search(
        r'first to depart is kernel \w+, from "grow" \(Conv\): element 0 is inf', message
    )
    assert "try without --precision f16" in message


def test_validate_names_the_kernel_of_a_nan_that_no_output_shows(device):
    model = onnx_model(
        """(float[4, 4] x) => (bool[4, 4] y) {
            ["root"] a = Sqrt(x)  ["product"] b = MatMul(a, a)  y = IsNaN(b)
        }"""
    )
    x = np.ones((4, 4), np.float32)
    assert not run(model, {"x": x}, "--validate", device=device)["y"].any()
    with pytest.raises(Refused, match=r'a NaN is first made by kernel \w+, from "root" \(Sqrt\)'):
        run(model, {"x": -x}, "--validate", "--no-fusion", device=device)
    with pytest.raises(Refused, match='input "x" holds inf'):
        run(model, {"x": x * np.inf}, "--validate", device=device)


def test_bench_validates_before_it_times(portable, tmp_path):
    for op, status in (("Abs", 0), ("Log", 1)):
        text = f"""(float[9] x) => (float[9] y) {{ zero = Sub(x, x)  ["last"] y = {op}(zero) }}"""
        model = save_model(onnx_model(text), tmp_path)
        done = call("bench", model, "--validate", "--warm-up=0", "--duration=0", device=portable)
        assert done.returncode == status, done.stderr
        assert ("an infinity is first made by" in done.stderr) == bool(status)


def test_forms_of_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.float32([1, 2]))
    command = ["run", save_model(ADD, tmp_path), "-i", "a=x.npy", "-i", "b=x.npy"]
    graphc(*command, "-o", "y.NPY", device=REFERENCE)
    assert np.load("y.NPY").tolist() == [2, 4]
    graphc(*command, "-o", "tmp.Xy12", device=REFERENCE)
    assert np.load("tmp.Xy12")["y"].tolist() == [2, 4]
    piped = subprocess.check_output([GRAPHC, *command, "-o", "-", "--device", "reference"])
    assert np.load(io.BytesIO(piped))["y"].tolist() == [2, 4]

    two = onnx_model("(float[2] x) => (float[2] y, float[2] z) { y = Relu(x)  z = Neg(x) }")
    with pytest.raises(Refused, match="holds one array, and the model has 2 outputs"):
        graphc("run", save_model(two, tmp_path), "-i", "x.npy", "-o", "y.npy", device=REFERENCE)


@pytest.mark.parametrize("mean, noted", [("0.485,0.456,0.406", False), ("124,116,104", True)])
def test_a_mean_for_bytes_is_noted(tmp_path, mean, noted):
    demo_model.main(tmp_path)
    files = tmp_path / "stripes.onnx", "-i", tmp_path / "stripes.png"
    done = call("run", *files, "--mean", mean, device=REFERENCE)
    assert (done.returncode, "pixels in 0..1" in done.stderr) == (0, noted)


@pytest.mark.skipif(os.environ.get("GRAPHC_TEST_FULL") != "true", reason="it takes 13 seconds")
def test_long_work_shows_in_a_log(net, portable):
    done = call("bench", net, "--dim", "batch=1", "--duration", "12", device=portable)
    assert re.search(r"^timing \(\d+ s\)$", done.stderr, re.M)


def test_short_work_shows_on_a_terminal_only(net, portable):
    command = ["bench", net, "--dim", "batch=1", "--warm-up", "0", "--duration", "1"]
    assert "timing" not in call(*command, device=portable).stderr
    reader, terminal = pty.openpty()
    environment = os.environ | portable.environment
    subprocess.run([GRAPHC, *command], stderr=terminal, env=environment, check=True)
    os.write(terminal, b".")
    shown = b""
    while not shown.endswith(b"."):
        shown += os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    assert b"timing" in shown
    assert shown.endswith(b"\r\033[K.")

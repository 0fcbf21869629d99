"""--tune and its stored results. No test here depends on which candidate is faster."""

import json

import numpy as np
import pytest
from harness import Refused, assert_matches, call, graphc, onnx_model, save_model
from programs import Program


@pytest.fixture
def model(tmp_path):
    graph = "(float[n, 64] x) => (float[n, 64] y) { y = Softmax(x) }"
    return save_model(onnx_model(graph), tmp_path)


@pytest.fixture
def command(portable, tmp_path):
    """Runs graphc with a cache and a log of its own, and expects `status`."""
    environment = {
        "GRAPHC_CACHE_DIR": str(tmp_path / "cache"),
        "GRAPHC_TUNE_LOG": str(tmp_path / "log"),
    }

    def run(*arguments, status=0):
        done = call(*arguments, device=portable, environment=environment)
        assert done.returncode == status, done.stderr
        return done

    return run


def read_log(folder):
    return [json.loads(line) for line in (folder / "log").read_text().splitlines()]


def test_tuned_run_is_right_and_tunes_once(model, device, tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    arguments = ["run", model, "-i", tmp_path / "x.npy", "-o", tmp_path / "y.npz", "--tune"]
    options = {"device": device, "environment": {"GRAPHC_CACHE_DIR": str(tmp_path / "cache")}}
    for tunes in (True, False):
        done = call(*arguments, "--dim", "n=1..5", **options)
        assert done.returncode == 0, done.stderr
        assert ("tuned 1 kernels" in done.stderr) == tunes
        assert "rejected" not in done.stderr
        want = np.exp(x) / np.exp(x).sum(1, keepdims=True)
        assert_matches(np.load(tmp_path / "y.npz")["y"], want)


def test_log_and_record(model, command, tmp_path):
    quick = ["--warm-up", "0", "--duration", "0", "--json"]
    record = json.loads(command("bench", model, "--dim", "n=3", "--tune", *quick).stdout)
    assert record["settings"]["tuned"] is True
    log = read_log(tmp_path)
    assert [line["rank"] for line in log] == list(range(len(log)))
    assert len(log) > 1 and sum(line["winner"] for line in log) == 1
    assert all(line["us"] > 0 and line["op"].startswith("graph.reduce") for line in log)


def test_imported_results_are_built_into_a_module(model, command, tmp_path):
    def build(*flags):
        done = command("compile", model, "--dim", "n=3", "-o", tmp_path / "m.gcm", *flags)
        return (tmp_path / "m.gcm").read_bytes(), done.stderr

    plain, _ = build()
    assert "1 kernels are left untuned" in build("--tune", "--tune-seconds", "0")[1]
    build("--tune")
    assert "1 kernels are tuned for llvmpipe" in command("cache").stdout

    exported = tmp_path / "tuning.json"
    command("cache", "--export", exported)
    assert "tuned" not in command("cache", "--clear").stdout
    results = json.loads(exported.read_text())
    results["results"][0]["config"] = read_log(tmp_path)[1]["config"]
    exported.write_text(json.dumps(results))
    command("cache", "--import", exported)

    tuned, notes = build("--tune")
    assert tuned != plain and "tuned" not in notes
    assert build()[0] == plain


RESULT = dict(key="0" * 32, config={}, emitter="", op="", device="", driver="", us=1, default_us=1)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"format": "other"}, "not tuning results"),
        ({"version": 2}, "have version 2"),
        (
            {"results": [RESULT, RESULT | {"key": "../name"}]},
            "hexadecimal digits at results[1].key",
        ),
        ({"results": [RESULT | {"config": {"threads": "many"}}]}, "results[0].config.threads"),
        ({"results": json.loads("[" * 200 + "]" * 200)}, "nested too deeply"),
    ],
)
def test_bad_import_saves_nothing(command, tmp_path, change, message):
    path = tmp_path / "bad.json"
    path.write_text(json.dumps({"format": "graphc-tuning", "version": 1, "results": []} | change))
    assert message in command("cache", "--import", path, status=1).stderr
    assert not (tmp_path / "cache").exists()


def test_refusals(model, command, no_driver, tmp_path):
    arguments = ["compile", model, "--dim", "n=3", "-o", tmp_path / "m.gcm"]
    assert "requires --tune" in command(*arguments, "--tune-seconds", "1", status=2).stderr
    assert "0 or more" in command(*arguments, "--tune", "--tune-seconds", "-1", status=2).stderr
    with pytest.raises(Refused, match="cannot tune"):
        graphc(*arguments, "--tune", environment=no_driver)
    command(*arguments)
    assert "compiled already" in command("bench", tmp_path / "m.gcm", "--tune", status=1).stderr


def test_algorithms_are_raced_and_remembered(portable, tmp_path):
    p = Program()
    p.output(p.conv(p.input((1, 6, 5, 8)), 8, (4, 4), stride=2, low=1, op="conv_transpose"))
    path, log = save_model(p.text(), tmp_path), tmp_path / "log"
    variables = {"GRAPHC_CACHE_DIR": str(tmp_path / "cache"), "GRAPHC_TUNE_LOG": str(log)}
    flags = ["--tune", "--emit", "optimized"]
    first = call("compile", path, *flags, device=portable, environment=variables)
    timed = [json.loads(line) for line in log.read_text().splitlines()]
    raced = [entry for entry in timed if entry["emitter"] == "algorithm"]
    assert len(raced) == 4 and sum(entry["winner"] for entry in raced) == 1
    second = call("compile", path, *flags, device=portable, environment=variables)
    assert second.stdout == first.stdout and "tuned" not in second.stderr


def test_an_algorithm_is_chosen_for_each_epilogue(portable, tmp_path):
    model = onnx_model(
        """(float[1, 3, 6, 5] x) => (float[1, 20, 4, 3] a, float[1, 20, 4, 3] b,
                                     float[1, 20, 4, 3] c, float[1, 20, 4, 3] d) {
            a = Conv(x, u)
            b = Conv(x, v, bias)
            sums = Conv(x, w, bias)
            c = Tanh(sums)
            d = Conv(x, z, other)
        }""",
        weights={
            name: np.random.default_rng(seed).standard_normal(shape, np.float32)
            for seed, (name, shape) in enumerate(
                [*((name, (20, 3, 3, 3)) for name in "uvwz"), ("bias", 20), ("other", 20)]
            )
        },
    )
    log = tmp_path / "log"
    variables = {"GRAPHC_CACHE_DIR": str(tmp_path / "cache"), "GRAPHC_TUNE_LOG": str(log)}
    flags = ["--tune", "--emit", "optimized"]
    graphc("compile", save_model(model, tmp_path), *flags, device=portable, environment=variables)
    timed = [json.loads(line) for line in log.read_text().splitlines()]
    raced = [entry for entry in timed if entry["emitter"].startswith("algorithm")]
    assert not any(entry["rejected"] for entry in raced)
    # The second and the fourth differ in their weights alone.
    assert sorted(entry["uses"] for entry in raced if entry["winner"]) == [1, 1, 2]

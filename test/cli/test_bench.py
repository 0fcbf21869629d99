"""graphc bench. No test here depends on how long anything takes."""

import json

import pytest
from harness import Refused, graphc

QUICK = ["--warm-up", "0", "--duration", "0"]


def test_record(net, device):
    flags = ["--dim", "batch=1", "--precision", "f16", "--json"]
    record = json.loads(graphc("bench", net, *QUICK, *flags, device=device))
    assert 0 < record["min_ms"] <= record["p10_ms"] <= record["median_ms"] <= record["p90_ms"]
    assert 0 < record["compile_ms"] < record["first_result_ms"]
    assert record["calls"] == 5
    assert record["dispatches"] >= record["kernels"] > 0
    assert record["inputs"] == {"image": "f32[1, 3, 64, 64]"}
    del record["settings"]["target"]
    assert record["settings"] == dict(
        precision="f16", fusion=True, nhwc=True, copies=False, tuned=False, validation=True
    )
    assert record["device"] in [gpu["name"] for gpu in record["system"]["gpus"]]
    assert record["system"]["cpus"][0]["threads"] > 0
    assert record["system"]["os"].startswith("Linux")


def test_profile_and_trace(net, device, tmp_path):
    command = ["bench", net, *QUICK, "--dim", "batch=2", "--profile"]
    trace = tmp_path / "trace.json"
    record = json.loads(graphc(*command, "--json", "--trace", trace, device=device))
    profile = record["profile"]
    assert len(profile) == record["dispatches"]
    smooth = max(profile, key=lambda row: row["flops"])
    assert {"name": "smooth", "type": "Conv"} in smooth["nodes"]
    assert smooth["flops"] == pytest.approx(2 * 2 * 32 * 32 * 32 * 32 * 9, rel=0.01)
    assert smooth["tflops"] == pytest.approx(smooth["flops"] / smooth["us"] / 1e6)
    assert smooth["gb_per_s"] == pytest.approx(smooth["bytes"] / smooth["us"] / 1e3)

    events = json.loads(trace.read_text())["traceEvents"]
    assert [(e["name"], e["dur"]) for e in events] == [(r["kernel"], r["us"]) for r in profile]

    text = graphc(*command, device=device)
    for part in ("median", "TFLOP/s", smooth["kernel"], "smooth (Conv)"):
        assert part in text


def test_extents_of_a_module(net, portable, tmp_path):
    module = tmp_path / "net.gcm"
    graphc("compile", net, "--dim", "batch=1..4", "-o", module, device=portable)

    def shape(*flags):
        record = json.loads(graphc("bench", module, *QUICK, "--json", *flags, device=portable))
        return record["inputs"]["image"]

    assert shape() == "f32[4, 3, 64, 64]"
    assert shape("--dim", "batch=3") == shape("--shape", "image=3x3x64x64") == "f32[3, 3, 64, 64]"
    with pytest.raises(Refused, match="batch cannot be 5: the model allows 1..4"):
        shape("--dim", "batch=5")

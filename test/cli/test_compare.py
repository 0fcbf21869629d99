"""graphc compare."""

import json

import pytest
from harness import Refused, graphc


def record(path, median, tuned=False, **times):
    profile = [{"nodes": [{"name": name, "type": "Conv"}], "us": us} for name, us in times.items()]
    fields = {"median_ms": median, "p10_ms": median - 0.1, "p90_ms": median + 0.1}
    path.write_text(json.dumps(fields | {"settings": {"tuned": tuned}, "profile": profile}))
    return path


@pytest.mark.parametrize("median, verdict", [(1, "faster"), (1.9, "unclear"), (4, "slower")])
def test_verdict(tmp_path, median, verdict):
    files = record(tmp_path / "a", 2), record(tmp_path / "b", median)
    assert f"speedup  {2 / median:.3f}x, {verdict}" in graphc("compare", *files)


def test_few_calls_give_no_verdict(tmp_path):
    before, after = record(tmp_path / "a", 2), record(tmp_path / "b", 1)
    after.write_text(json.dumps(json.loads(after.read_text()) | {"calls": 4}))
    assert json.loads(graphc("compare", before, after, "--json"))["verdict"] == "unclear"


def test_changes(tmp_path):
    before = record(tmp_path / "a", 2, same=5, small=4, large=30, gone=7)
    after = record(tmp_path / "b", 1, tuned=True, same=5, small=5, large=10)
    result = json.loads(graphc("compare", before, after, "--json"))
    assert result["changed"] == [{"name": "settings.tuned", "before": False, "after": True}]
    rows = [(row["name"], row["before_us"], row["after_us"]) for row in result["profile"]]
    assert rows == [("large", 30, 10), ("gone", 7, None), ("small", 4, 5)]
    assert "-20.0  large" in graphc("compare", before, after)


@pytest.mark.parametrize("text, message", [("[]", "not a record"), ("{", "not JSON")])
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "b").write_text(text)
    with pytest.raises(Refused, match=f"/b: this is {message}"):
        graphc("compare", record(tmp_path / "a", 1), tmp_path / "b")

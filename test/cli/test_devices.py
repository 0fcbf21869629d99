"""graphc devices, target files, and graphc cache."""

import json

import pytest
from harness import Refused, assert_matches, graphc, inspect, run


def test_an_entry_is_a_target_file(net, device, tmp_path):
    entries = json.loads(graphc("devices", "--json", device=device))
    (entry,) = [entry for entry in entries if entry["default"]]
    assert f"{entry['index']}: {entry['name']} (default)" in graphc("devices", device=device)
    (tmp_path / "device.json").write_text(json.dumps(entry))
    flags = ["--dim", "batch=2", "--precision", "f16", "--target"]
    from_file = inspect(net, *flags, tmp_path / "device.json")
    assert from_file == inspect(net, *flags, "native", device=device)


def test_a_target_with_a_narrow_grid(net, images, device, tmp_path):
    target, feeds = tmp_path / "narrow.json", {"image": images[:2]}
    target.write_text('\ufeff{"max_grid_width": 7}')
    record = inspect(net, "--dim", "batch=2", "--target", target)
    assert record["targets"] == ["narrow"]
    assert max(step["grid"][0] for step in record["schedule"]) <= 7
    assert_matches(run(net, feeds, "--target", target, device=device), run(net, feeds))


@pytest.mark.parametrize(
    "text, message",
    [
        ("{", "not JSON"),
        ("[{}]", "one JSON object"),
        ('{"subgroupSize": 32}', '"subgroupSize" is not a field'),
        ('{"float16": 1}', '"float16" must be true or false'),
        ('{"subgroup_size": -1}', "must be a whole number"),
        ('{"subgroup_size": 24}', "power of two"),
        ('{"max_workgroup_size": 0}', "at least 128"),
        ('{"shared_memory_bytes": 16}', "at least 16384"),
        ('{"max_grid_width": 0}', "at least 1"),
        ('{"matrix_m": 16}', "must all be"),
        ('{"matrix_m": 16, "matrix_n": 16, "matrix_k": 16}', "matrices need"),
    ],
)
def test_bad_target_files(net, text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(Refused, match=f"bad.json: .*{message}"):
        inspect(net, "--dim", "batch=1", "--target", tmp_path / "bad.json")


def test_cache_is_filled_and_cleared(net, portable, tmp_path):
    folder = tmp_path / "cache"
    options = {"device": portable, "environment": {"GRAPHC_CACHE_DIR": str(folder)}}
    empty = f"{folder}: 0 files, 0 B\n"
    assert graphc("cache", **options) == empty
    graphc("bench", net, "--dim", "batch=1", "--warm-up", "0", "--duration", "0", **options)
    assert graphc("cache", **options) != empty

    (folder / "notes.txt").write_text("not graphc's")
    assert "removed" in graphc("cache", "--clear", **options)
    assert graphc("cache", **options) == empty
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]

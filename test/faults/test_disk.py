"""A full or read-only disk, a killed writer, a damaged cache, and processes that race.

Without GRAPHC_TEST_FULL, one writer meets the fault at each call, and the others in a write.
"""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import BUILD, GRAPHC

FULL = os.environ.get("GRAPHC_TEST_FULL") == "true"
DRIVER = BUILD / "test/bin/fault-driver"
OLD = b"the old contents"
REASONS = {"full": "No space left on device", "read-only": "Read-only file system"}
WRITERS = {
    "module": "graphc compile MODEL --target portable -o OUT",
    "text": "graphc compile MODEL --emit graph -o OUT",
    "kernel": "graphc compile MODEL --target portable --emit spirv -o OUT",
    "npz": "graphc run MODEL -i INPUT --device reference -o OUT",
    "trace": "graphc bench MODEL --duration 0 --warm-up 0 --trace OUT",
    "export": "graphc cache --export OUT",
    "npy": "driver npy OUT",
    "checkpoint": "driver checkpoint OUT",
}
# The JIT stores programs and pipelines, and the command tuning results and pipelines.
CACHERS = {"jit": "driver reads - none", "tuner": "graphc run MODEL -i INPUT --tune -o OUT"}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/file"


@pytest.fixture
def run(model, out, portable, launch, tmp_path):
    """Runs a line of the tables above. A `fault` is as FaultyDisk.c describes it."""
    words = {"graphc": GRAPHC, "driver": DRIVER, "MODEL": model, "OUT": out}
    words["INPUT"] = tmp_path / "x.npy"

    def call(line, fault=None, status=0):
        preloads = f"{BUILD}/test/faults/lib/libFaultyDisk.so {os.environ.get('LD_PRELOAD', '')}"
        disk = {"GRAPHC_TEST_DISK": fault, "LD_PRELOAD": preloads} if fault else {}
        done = launch(portable, *(words.get(word, word) for word in line.split()), **disk)
        assert status is None or done.returncode == status, done.stderr
        return done

    return call


def temporaries(folder):
    return list(folder.rglob(".*"))


def age(paths):
    for path in paths:
        os.utime(path, (0, 0))


def cached(folder):
    """The files of a cache, without the times in its tuning results."""
    files = {path: path.read_bytes() for path in folder.glob("*/[!.]*")}
    for path in folder.glob("tuning/[!.]*"):
        files[path] = json.loads(files[path][8:])["results"][0]["key"]
    return files


@pytest.mark.parametrize("kind", ["full", "kill"])
@pytest.mark.parametrize("writer", WRITERS)
def test_the_old_file_outlasts_a_fault(writer, kind, run, out):
    every_call = FULL or writer == "checkpoint"
    for named in (0, 1) if every_call else (0,):
        for index in itertools.count() if every_call else (1,):
            out.write_bytes(OLD)
            done = run(WRITERS[writer], f"{kind} {index} {named} {out.parent}", status=None)
            if "disk: " not in done.stderr:
                assert done.returncode == 0 and index >= 4 and out.read_bytes() != OLD
                break
            assert out.read_bytes() == OLD
            if kind == "full":
                assert done.returncode == 1
                assert f"{out}: cannot write it: {REASONS[kind]}" in done.stderr
            else:
                assert done.returncode == -signal.SIGKILL
            # The next run must remove what this one may leave.
            has_name = named or "disk: close" in done.stderr or "disk: rename" in done.stderr
            assert len(temporaries(out.parent)) <= (kind == "kill" and has_name)
            age(temporaries(out.parent))
        assert list(out.parent.iterdir()) == [out]


def test_only_stale_temporary_files_are_removed(run, out):
    run(WRITERS["npy"], f"kill 1 1 {out.parent}", status=-signal.SIGKILL)
    (recent,) = temporaries(out.parent)
    others = [out.parent / name for name in (".graphc-notes", "notes.tmp")]
    for path in others:
        path.touch()
    age(others)
    run(WRITERS["npy"])
    assert set(out.parent.iterdir()) == {out, recent, *others}


@pytest.mark.parametrize("kind", ["full", "read-only", "kill"])
@pytest.mark.parametrize("cacher", CACHERS)
def test_a_cache_that_cannot_be_written(cacher, kind, run, out, tmp_path):
    cache = tmp_path / "cache"
    run(CACHERS[cacher])
    whole = cached(cache)
    # Calls 0 and 1 make folders, and 4 writes the first contents.
    for index in itertools.count() if FULL else (0 if kind == "read-only" else 4,):
        shutil.rmtree(cache, ignore_errors=True)
        done = run(CACHERS[cacher], f"{kind} {index} 1 {cache}", status=None)
        if "disk: " not in done.stderr:
            assert index > 10
            break
        assert done.returncode == (-signal.SIGKILL if kind == "kill" else 0), done.stderr
        left = cached(cache)
        for path, contents in left.items():
            # The tuner's winner, and so the name of its pipelines, may differ from run to run.
            varies = cacher == "tuner" and path.match("pipelines/*.bin")
            assert whole.get(path, varies and contents) == contents, path
        if cacher == "tuner" and kind != "kill":
            assert np.load(out)["y"].tolist() == [14]
            stored = any("tuning" in path.parts for path in left)
            assert stored != (REASONS[kind] in done.stderr)
        if kind == "kill":
            age(temporaries(cache))
            run(CACHERS[cacher])
        assert not temporaries(cache)


def test_an_import_that_is_not_stored_says_so(run, tmp_path):
    record = dict.fromkeys(["emitter", "op", "device", "driver"], "")
    record |= {"key": "0" * 32, "config": {}, "us": 1, "default_us": 1}
    file = tmp_path / "results.json"
    file.write_text(json.dumps({"format": "graphc-tuning", "version": 1, "results": [record]}))
    run(f"graphc cache --import {file}")
    before = cached(tmp_path / "cache")
    done = run(f"graphc cache --import {file}", f"read-only 0 0 {tmp_path}/cache", status=1)
    assert REASONS["read-only"] in done.stderr
    assert len(before) == 1 and cached(tmp_path / "cache") == before


def test_a_limit_on_file_sizes_does_not_end_a_host(portable, tmp_path):
    # The driver and the validation layer have caches too.
    others = {"MESA_SHADER_CACHE_DISABLE": "true", "GRAPHC_VULKAN_VALIDATION": "0"}
    subprocess.run(
        [DRIVER, "reads", "-", "none"],
        env=os.environ | portable.environment | others | {"GRAPHC_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16)),
        check=True,
    )
    assert not cached(tmp_path)


def flip(path):
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)


DAMAGE = {
    "flipped": flip,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "huge": lambda path: os.truncate(path, 1 << 40),
    "pipe": lambda path: (path.unlink(), os.mkfifo(path)),
    "folder": lambda path: (path.unlink(), path.mkdir()),
}


def test_a_damaged_cache_is_mended(run, tmp_path):
    cache = tmp_path / "cache"
    run(CACHERS["jit"])
    whole = cached(cache)
    assert {path.parent.name for path in whole} == {"programs", "pipelines"}
    for name, damage in DAMAGE.items():
        for path in whole:
            damage(path)
        run(CACHERS["jit"])
        assert name == "folder" or cached(cache) == whole, name
    assert not temporaries(cache)
    (cache / "tuning").touch()
    run("graphc cache --clear")
    assert not list(cache.iterdir())


def test_processes_race_on_one_cache_and_one_output(run, out, tmp_path):
    lines = [CACHERS["jit"], CACHERS["tuner"]] * (6 if FULL else 2)
    with ThreadPoolExecutor(len(lines)) as pool:
        runs = [pool.submit(run, line) for line in lines]
        while not all(future.done() for future in runs):
            run("graphc cache --clear")
            assert not out.exists() or np.load(out)["y"].tolist() == [14]
    for future in runs:
        future.result()
    assert np.load(out)["y"].tolist() == [14]
    assert not temporaries(tmp_path)

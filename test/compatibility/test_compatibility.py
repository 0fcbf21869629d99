"""Each version's programs still work, and its files still open. See docs/compatibility.md."""

import json
import re
import struct

import numpy as np
import pytest
from compatibility import surfaces, write
from harness import (
    BUILD,
    REFERENCE,
    ROOT,
    Refused,
    assert_matches,
    graphc,
    inspect,
    onnx_model,
    run,
    save_model,
    sh,
)

HERE = surfaces.HERE
VERSIONS = sorted(HERE.glob("[0-9]*"))
FIRST = HERE / "0.1.0/files"
NEEDS_PYTHON = [
    pytest.mark.extension,
    pytest.mark.skipif(
        not (BUILD / "python/graphc").exists(), reason="the Python package is not built"
    ),
]


def needs_python(test):
    for mark in NEEDS_PYTHON:
        test = mark(test)
    return test


def each(argument, pattern):
    paths = sorted(path for version in VERSIONS for path in version.glob(pattern))
    assert paths, pattern
    return pytest.mark.parametrize(argument, paths, ids=lambda path: str(path.relative_to(HERE)))


def check_results(path, device):
    name = path.name.partition(".")[0]
    inputs, outputs = (dict(np.load(path.with_name(f"{name}.{n}puts.npz"))) for n in ("in", "out"))
    assert_matches(run(path, inputs, device=device), outputs, "f16" if "f16" in name else "f32")


@each("path", "files/*.mlir")
def test_ir(path, portable):
    needs_kernels = re.search(r"graph\.(shader|fusion)", path.read_text())
    check_results(path, portable if needs_kernels else REFERENCE)


@each("path", "files/*.gcm")
def test_modules(path, device):
    check_results(path, device)


@needs_python
@each("path", "files/checkpoint.safetensors")
def test_checkpoints(path, portable):
    surfaces.python(HERE / "training.py", "check", path.parent)


@each("path", "files/tuning.json")
def test_tuning_files(path, tmp_path):
    cache = {"GRAPHC_CACHE_DIR": str(tmp_path)}
    graphc("cache", "--import", path, environment=cache)
    graphc("cache", "--export", tmp_path / "again.json", environment=cache)
    stored, again = (json.loads(p.read_text())["results"] for p in (path, tmp_path / "again.json"))
    assert stored and all(a.items() <= b.items() for a, b in zip(stored, again, strict=True))


@each("path", "files/target.json")
def test_target_files(path, native):
    stored = json.loads(path.read_text())
    flags = "--target", path, "--precision", "f16"
    model = onnx_model("(float[64, 64] x) => (float[64, 64] y) { y = MatMul(x, x) }")
    assert inspect(model, *flags)["requires"]["matrix_m"] == stored["matrix_m"] > 0


@each("path", "files/bench.json")
def test_records_of_bench(path):
    compared = json.loads(graphc("compare", path, path, "--json"))
    assert compared["before_ms"] == json.loads(path.read_text())["median_ms"]


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=NEEDS_PYTHON if n == "python" else []) for n in surfaces.SURFACES],
)
def test_nothing_is_taken_away(name, portable):
    current = surfaces.SURFACES[name]()
    for version in VERSIONS:
        stored = set((version / f"surfaces/{name}.txt").read_text().splitlines())
        gone = stored - current
        if name == "python":
            gone = {a for a in gone if not any(surfaces.accepts_the_same(a, b) for b in current)}
        if name == "symbols":
            # With a new soname, programs that use libgraphc.so are compiled again.
            held = "libgraphc-runtime", surfaces.soname("libgraphc.so") + " "
            gone = {line for line in gone if line.startswith(held)}
        assert stored and not gone, "\n".join([f"{version.name} had:", *sorted(gone)])


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("f(x, axis=0, scale=1, *, keep=False, more=None)", True),
        ("f(x=None, axis=0, keep=False)", True),
        ("g(x, axis=0, *, keep=False)", False),
        ("f(y, axis=0, *, keep=False)", False),
        ("f(x, axis=1, *, keep=False)", False),
        ("f(x, scale=1, axis=0, *, keep=False)", False),
        ("f(x, *, axis=0, keep=False)", False),
        ("f(x, axis=0)", False),
        ("f(x, axis=0, *, keep=False, needed)", False),
    ],
)
def test_what_counts_as_a_break(new, accepted):
    assert surfaces.accepts_the_same("f(x, axis=0, *, keep=False)", new) == accepted


@each("path", "programs/*.c*")
def test_c_and_cpp_programs(path, portable, tmp_path):
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("the build's compilers are not known")
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    language, standard = ("C", "-std=c99") if path.suffix == ".c" else ("CXX", "-std=c++17")
    flags = [standard, *cache[f"CMAKE_{language}_FLAGS"].split(), "-I", ROOT / "include"]
    flags += ["-L", BUILD / "lib", f"-Wl,-rpath,{BUILD}/lib", "-lgraphc"]
    flags += ["-lgraphc-runtime"] * (language == "C")
    if any(str(flag).startswith("-fsanitize=") for flag in flags):
        # Otherwise the stack of a driver's leak ends at `new`, and no suppression matches it.
        flags.append("-fsanitize-link-c++-runtime")
    sh(cache[f"CMAKE_{language}_COMPILER"], path, *flags, "-o", tmp_path / "program")
    assert sh(tmp_path / "program", affine_model(tmp_path), **portable.environment) == "passed\n"


@needs_python
@each("path", "programs/*.py")
def test_python_programs(path, portable, tmp_path):
    assert surfaces.python(path, affine_model(tmp_path)) == "passed\n"


def affine_model(folder):
    """The argument of each stored program."""
    graph = "(float[n] x) => (float[n] y) { doubled = Add(x, x)  y = Add(doubled, one) }"
    return save_model(onnx_model(graph, weights={"one": np.float32(1)}), folder)


@pytest.mark.parametrize(
    ("name", "old", "new", "arguments"),
    [
        ("shader.gcm", b"\x1a\n\x01\0", b"\x1a\n" + struct.pack("<H", 77), ["inspect"]),
        ("shader.mlir", b"version 1\n", b"version 77\nunknown syntax\n", ["inspect"]),
        ("tuning.json", b'"version": 1', b'"version": 77', ["cache", "--import"]),
        (
            "target.json",
            b'"format_version": 1',
            b'"format_version": 77, "a_new_field": 1',
            ["inspect", FIRST / "shader.mlir", "--target"],
        ),
    ],
)
def test_newer_files_are_refused(name, old, new, arguments, tmp_path):
    (tmp_path / name).write_bytes((FIRST / name).read_bytes().replace(old, new, 1))
    with pytest.raises(Refused, match=rf"{name}.* version 77\b.* \d+\b.*update graphc"):
        graphc(*arguments, tmp_path / name)


@needs_python
def test_a_newer_checkpoint_is_refused(portable, tmp_path):
    stored = (FIRST / "checkpoint.safetensors").read_bytes()
    newer = re.sub(rb'("graphc.version": ?)"1"', rb'\1"9"', stored)
    (tmp_path / "checkpoint.safetensors").write_bytes(newer)
    with pytest.raises(AssertionError, match=r"version 9, .* version \d"):
        surfaces.python(HERE / "training.py", "check", tmp_path)


def test_released_fixtures_stay_as_they_are(tmp_path):
    for version in VERSIONS:
        if write.is_released(version):
            assert (version / write.SEAL).read_text() == write.digests(version)

    folder = tmp_path / graphc("--version").split()[1]
    folder.mkdir()
    (folder / write.SEAL).touch()
    with pytest.raises(SystemExit, match="is released"):
        write.main([], root=tmp_path)
    assert list(folder.iterdir()) == [folder / write.SEAL]

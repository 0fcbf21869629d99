"""Uses graphc from outside the checkout: installed, from CPack's packages, and fetched."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, PORTABLE, ROOT, graphc, onnx_model, save_model, sh

pytestmark = pytest.mark.package

CONSUMER = Path(__file__).with_name("consumer")
MODEL = onnx_model("(float[3] x) => (float[3] y) { squares = Mul(x, x)  y = Add(squares, x) }")
RESULT = "2 6 12\n"
MIB = 1 << 20


def run_on_device(*command):
    variables = {"GRAPHC_VULKAN_VALIDATION": "1", "GRAPHC_CACHE_DIR": str(BUILD / "test/cache")}
    return sh(*command, **variables, **PORTABLE.environment)


def configure(source, folder, **settings):
    """Configures a copy of `source` with the system's default compilers; returns its build."""
    shutil.copytree(source, folder / "source")
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    sh("cmake", "-S", folder / "source", "-B", folder / "build", "-G", "Ninja", *flags)
    return folder / "build"


def build(source, folder, **settings):
    sh("cmake", "--build", configure(source, folder, **settings), "-j", str(os.cpu_count()))
    return folder / "build"


def files(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}


def library(prefix, name):
    (path,) = prefix.rglob(f"lib{name}.so")
    return path


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A stripped installation that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    sh("cmake", "--install", BUILD, "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second")


@pytest.fixture
def module(portable, tmp_path):
    graphc("compile", save_model(MODEL, tmp_path), "-o", tmp_path / "given.gcm", device=portable)
    return tmp_path / "given.gcm"


def check_programs(programs, folder):
    """Runs the consumer's programs, which use both libraries."""
    sh(programs / "compile", save_model(MODEL, folder), folder / "made.gcm")
    assert run_on_device(programs / "run", folder / "made.gcm") == RESULT


def test_find_package(prefix, portable, tmp_path):
    programs = build(CONSUMER, tmp_path, CMAKE_PREFIX_PATH=prefix, COMPONENTS="runtime;graphc")
    check_programs(programs, tmp_path)


def test_the_tensor_api(prefix, portable, tmp_path):
    programs = build(CONSUMER, tmp_path, CMAKE_PREFIX_PATH=prefix, WITH_CXX="ON")
    assert run_on_device(programs / "tensors") == RESULT


def test_pkg_config(prefix, portable, tmp_path):
    libraries = library(prefix, "graphc").parent
    for source, package in (("Run.c", "graphc-runtime"), ("Compile.c", "graphc")):
        flags = sh(
            "pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=f"{libraries}/pkgconfig"
        )
        program = tmp_path / Path(source).stem.lower()
        sh("cc", CONSUMER / source, *shlex.split(flags), f"-Wl,-rpath,{libraries}", "-o", program)
    check_programs(tmp_path, tmp_path)


def test_the_vulkan_example_builds_by_itself(prefix, tmp_path):
    programs = build(ROOT / "docs/examples/vulkan-frame", tmp_path, CMAKE_PREFIX_PATH=prefix)
    assert str(library(prefix, "graphc-runtime")) in sh("ldd", programs / "vulkan-frame")


def test_nothing_installed_names_the_checkout(prefix):
    texts = [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]
    assert texts
    assert not [path for path in texts if str(ROOT) in path.read_text()]
    for binary in (prefix / "bin/graphc", *prefix.rglob("*.so")):
        assert not re.search("RPATH|RUNPATH", sh("readelf", "--dynamic", binary))


@pytest.mark.parametrize(("name", "limit"), [("graphc-runtime", MIB), ("graphc", 30 * MIB)])
def test_stripped_library(prefix, name, limit):
    assert ".symtab" not in sh("readelf", "--sections", library(prefix, name))
    assert library(prefix, name).stat().st_size <= limit

    headers = "".join(path.read_text() for path in (prefix / "include/graphc").iterdir())
    words = set(re.findall(r"\w+", headers))
    exported = sh("nm", "-DCj", "--defined-only", library(prefix, name)).splitlines()
    assert exported
    for symbol in exported:
        # What is left of "typeinfo for graphc::Error" or "graphc::f[abi:cxx11](int)" is its name.
        symbol = re.sub(r"^[\w ]+ for |\[abi:\w+\]|\(.*", "", symbol)
        assert symbol.startswith(("graphc_", "graphc::"))
        assert set(re.findall(r"\w+", symbol)) <= words


def test_cpack(prefix, portable, tmp_path):
    sh("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (deb,), (tarball,) = tmp_path.glob("graphc_*.deb"), tmp_path.glob("graphc-*.tar.gz")
    depends = sh("dpkg-deb", "--field", deb, "Depends")
    assert "libvulkan1" in depends and "libstdc++6" in depends and "llvm" not in depends
    sh("dpkg-deb", "--extract", deb, tmp_path / "deb")
    shutil.unpack_archive(tarball, tmp_path)

    for unpacked in (tmp_path / "deb/usr", tmp_path / tarball.name.removesuffix(".tar.gz")):
        assert files(unpacked) == files(prefix)
        assert sh(unpacked / "bin/graphc", "--version") == graphc("--version")
        folder = tmp_path / f"using-{unpacked.name}"
        check_programs(build(CONSUMER, folder, CMAKE_PREFIX_PATH=unpacked), folder)


def test_fetch_the_runtime(repository, module, tmp_path):
    programs = build(
        CONSUMER,
        tmp_path,
        REPOSITORY=repository,
        GRAPHC_BUILD_COMPILER="OFF",
        CMAKE_DISABLE_FIND_PACKAGE_MLIR="ON",
    )
    assert run_on_device(programs / "run", module) == RESULT

    # graphc is installed with the project that fetched it only on request.
    sh("cmake", "--install", programs, "--prefix", tmp_path / "without")
    assert files(tmp_path / "without") == {"bin/run"}
    sh("cmake", "-DGRAPHC_INSTALL=ON", programs)
    sh("cmake", "--build", programs)
    alone = tmp_path / "with"
    sh("cmake", "--install", programs, "--prefix", alone)

    programs = build(CONSUMER, tmp_path / "a", CMAKE_PREFIX_PATH=alone, COMPONENTS="runtime")
    assert run_on_device(programs / "run", module) == RESULT
    with pytest.raises(AssertionError, match='no component "graphc"'):
        configure(CONSUMER, tmp_path / "b", CMAKE_PREFIX_PATH=alone, COMPONENTS="graphc")


def test_fetch_the_compiler(repository, portable, tmp_path):
    """Building compiles all of graphc once more, so only GRAPHC_TEST_FULL=true does it.

    That build is unoptimised, and CMake takes CC, CXX and CMAKE_CXX_COMPILER_LAUNCHER for it from
    the environment.
    """
    programs = configure(CONSUMER, tmp_path, REPOSITORY=repository, WITH_CXX="ON")
    link = sh("ninja", "-C", programs, "-t", "commands", "-s", "compile")
    assert "libgraphc.so" in link and "MLIR" not in link
    if os.environ.get("GRAPHC_TEST_FULL") != "true":
        pytest.skip("configured only; GRAPHC_TEST_FULL=true builds and runs it")
    targets = ["--target", "compile", "run", "tensors"]
    sh("cmake", "--build", programs, "-j", str(os.cpu_count()), *targets)
    check_programs(programs, tmp_path)
    assert run_on_device(programs / "tensors") == RESULT

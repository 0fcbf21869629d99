"""What libgraphc.so and the command show to, and need of, the rest of a process."""

import re
import subprocess

import pytest
from harness import BUILD, GRAPHC, ROOT

HEADER = ROOT / "include/graphc/compiler.h"
LIBRARY = BUILD / "lib/libgraphc.so"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_only_the_header_is_exported_to_c():
    symbols = output("nm", "-D", "--defined-only", "-j", LIBRARY).split()
    exported = {symbol for symbol in symbols if not symbol.startswith("_Z")}
    assert exported == set(re.findall(r"\b(graphc_\w+)\(", HEADER.read_text()))


@pytest.mark.parametrize("binary", [LIBRARY, GRAPHC], ids=["library", "command"])
def test_no_shared_llvm_or_vulkan_is_needed(binary):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output("readelf", "-d", binary))
    assert "libc.so.6" in needed
    assert not [name for name in needed if re.search("LLVM|MLIR|vulkan|z3", name)]


def test_the_header_is_c99():
    assert output("gcc", "-std=c99", "-pedantic", "-Werror", "-fsyntax-only", HEADER) == ""

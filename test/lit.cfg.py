"""Runs each .mlir file under test/. Usage: lit test [-Dbuild=FOLDER]."""

import os
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", here.parent / "build")).resolve()

config.name = "graphc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "test" / "lit")

# FileCheck, not, count and split-file come with LLVM.
config.environment["PATH"] = os.pathsep.join(
    [str(build / "bin"), "/usr/lib/llvm-22/bin", os.environ["PATH"]]
)
config.environment["GRAPHC_CACHE_DIR"] = str(build / "test" / "cache")
for name, value in os.environ.items():
    if name.startswith("VK_") or name.endswith("SAN_OPTIONS"):
        config.environment[name] = value

# Debian's spirv-val predates cooperative matrices. A test that validates them
# says `REQUIRES: new-spirv-tools`.
if new_stack := os.environ.get("GRAPHC_TEST_NEW_STACK"):
    config.available_features.add("new-spirv-tools")
    for tool in ("spirv-val", "spirv-dis"):
        config.substitutions.append((rf"\b{tool}\b", f"{new_stack}/bin/{tool}"))

"""write_stubs.py FOLDER OUT: the type stubs of the extension in the package under FOLDER."""

import importlib
import sys
from pathlib import Path

from nanobind.stubgen import StubGen

sys.path.insert(0, sys.argv[1])
out = Path(sys.argv[2])
out.mkdir(exist_ok=True)
HEADING = "# Generated from lib/python by `ninja python-stubs`.\n"

core = importlib.import_module("graphc._core")
for name, module in {
    "__init__": core,
    "_random": core._random,
    "_schedules": core._schedules,
}.items():
    stub = StubGen(module, include_private=True, quiet=True)
    stub.put(module)
    (out / f"{name}.pyi").write_text(HEADING + stub.get())

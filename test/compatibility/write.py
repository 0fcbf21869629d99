"""Writes the fixtures of the built version into the folder of that name, beside this script.

It needs the build with its Python package, and both lavapipes. See docs/compatibility.md.
"""

import argparse
import contextlib
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import numpy as np
from compatibility import cases, surfaces
from harness import NATIVE, PORTABLE, graphc, run, save_model

HERE = Path(__file__).resolve().parent
# Lists the files of a released version.
SEAL = "RELEASED"


def digests(folder):
    """As `sha256sum` prints them."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != SEAL)
    return "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n"
        for path in paths
    )


def is_released(folder):
    tags = ["git", "-C", HERE, "tag", "--list", folder.name, f"v{folder.name}"]
    is_tagged = shutil.which("git") and subprocess.run(tags, capture_output=True).stdout
    return (folder / SEAL).exists() or bool(is_tagged)


def write_case(name, case, folder, target):
    # A relative path, since the IR's locations name it.
    model = Path(save_model(case.model, ".").name)
    ranges = case.flags[: case.flags.index("--precision")] if "f16" in case.flags else case.flags
    np.savez_compressed(folder / f"{name}.inputs.npz", **case.inputs)
    outputs = case.outputs or run(model, case.inputs, *ranges)
    np.savez_compressed(folder / f"{name}.outputs.npz", **outputs)
    flags = {
        "mlir": ["--emit", "graph", "--target", "portable"],
        "optimized.mlir": ["--emit", "optimized", "--target", "portable"],
        "tuned.mlir": ["--emit", "optimized", "--target", "portable", "--tune"],
        "gcm": ["--target", target, "--target", "portable"],
    }
    for form in case.forms:
        if form == "source.mlir":
            shutil.copy(model, folder / f"{name}.{form}")
        else:
            arguments = *case.flags, *flags[form], "-o", folder / f"{name}.{form}"
            graphc("compile", model, *arguments, device=PORTABLE)


def write_files(folder):
    folder.mkdir()
    target = folder / "target.json"
    (device,) = json.loads(graphc("devices", "--json", device=NATIVE))
    target.write_text(json.dumps(device, indent=1) + "\n")
    for name, case in cases.all_cases().items():
        write_case(name, case, folder, target)
    text = "".join(path.read_text() for path in folder.glob("*.mlir"))
    if unused := cases.op_names() - set(re.findall(r"graph\.(\w+)", text)):
        sys.exit(f"No stored IR uses {sorted(unused)}: add them to {cases.__file__}")

    surfaces.records()
    for name in ("tuning.json", "bench.json"):
        shutil.copy(name, folder)
    surfaces.python(HERE / "training.py", "write", folder)


def write_surfaces(folder):
    folder.mkdir()
    for name, lines in surfaces.SURFACES.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(lines())))


def main(arguments=None, root=HERE):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="store_true", help="then seal the folder for good")
    options = parser.parse_args(arguments)
    folder = root / graphc("--version").split()[1]
    if is_released(folder):
        sys.exit(f"{folder.name} is released, so its fixtures stay. Raise the project's version.")
    if not (PORTABLE and NATIVE):
        sys.exit("This needs both lavapipes: see docs/testing.md.")

    # Nothing is replaced until all is written. The folder `programs` is left alone.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_files(Path(scratch, "files"))
        write_surfaces(Path(scratch, "surfaces"))
        for part in ("files", "surfaces"):
            shutil.rmtree(folder / part, ignore_errors=True)
            shutil.copytree(part, folder / part)
    if options.release:
        (folder / SEAL).write_text(digests(folder))
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()

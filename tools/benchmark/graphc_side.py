"""graphc's side of one row. A folder holds model.onnx, an .npy for each input, and y.npy."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

Record = dict[str, Any]
TOLERANCES = {"f32": 1e-4, "f16": 1e-2}


def check(name: str, got: Any, want: Any, precision: str = "f16") -> float:
    """The relative L2 error. One beyond the tolerance ends the benchmark."""
    got, want = np.asarray(got, np.float32).ravel(), np.asarray(want, np.float32).ravel()
    error = float(np.linalg.norm(got - want) / np.linalg.norm(want))
    if not error <= TOLERANCES[precision]:
        sys.exit(f"{name}: the output is off by {error:.2g}")
    return error


class Graphc:
    """The command, on one model, with caches that start empty."""

    def __init__(self, program: Path, folder: Path, precision: str = "f16") -> None:
        self.program, self.folder, self.precision = program.resolve(), folder, precision
        self.cache = tempfile.TemporaryDirectory()

    def call(self, *words: str) -> bytes:
        variables = {"GRAPHC_CACHE_DIR": self.cache.name, "__GL_SHADER_DISK_CACHE": "0"}
        command = [str(self.program), *words]
        return subprocess.check_output(command, cwd=self.folder, env=os.environ | variables)

    def bench(self, model: str, *flags: str) -> Record:
        times = ["--warm-up", "0.2", "--duration", "0.2"]
        record: Record = json.loads(self.call("bench", model, "--json", *times, *flags))
        return record

    def check_output(self, record: Record, *words: str) -> Record:
        feeds = [f"-i{name}={name}.npy" for name in record["inputs"]]
        self.call("run", *words, *feeds, "-o", "out.npz")
        with np.load(self.folder / "out.npz") as outputs:
            got, want = outputs[outputs.files[0]], np.load(self.folder / "y.npy")
        return record | {"error": check(self.folder.name, got, want, self.precision)}

    def measure(self, model: str = "model.onnx", *flags: str) -> Record:
        """The record of `graphc bench`, once the output has been checked."""
        words = [model, "--precision", self.precision, *flags]
        return self.check_output(self.bench(*words, "--profile"), *words)

    def measure_module(self, *flags: str) -> Record:
        """The record of a stored module's second start, with the copies from and to the host."""
        self.call("compile", "model.onnx", "--precision", self.precision, *flags, "-o", "m.gcm")
        self.bench("m.gcm")
        return self.check_output(self.bench("m.gcm", "--copies"), "m.gcm")

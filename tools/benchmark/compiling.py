#!/usr/bin/env python3
"""Measures the compiler's peak memory on large weights, and its time on long graphs.

Modules are checked against onnxruntime. The exit status is 1 if memory passes 1.3 times the
weights, or if a node of the longest graph costs over 1.5 times what one of the shortest does.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import large_graphs
import numpy as np
import onnxruntime

TOLERANCE = {"f32": 1e-4, "f16": 1e-2}
MOST_MEMORY, MOST_GROWTH = 1.3, 1.5
HEAVY = {
    "Attention blocks": (large_graphs.attention, [1, 4, 2048]),
    "Convolutions with batch norm": (large_graphs.convolution, [1, 2048, 4]),
}
LONG = {
    "An elementwise chain": (large_graphs.elementwise, [1, 8, 32]),
    "A chain of transposes": (large_graphs.moves, [4, 8, 32]),
    "Residual convolutions": (large_graphs.convolution, [1, 32, 8]),
    "Attention blocks": (large_graphs.attention, [1, 8, 32]),
    "Branches of one input": (large_graphs.branch, [1, 8, 32]),
}


def apart(function: Callable[..., None], *arguments: Any, **options: Any) -> None:
    """Keeps this process small, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(function, *arguments, **options).result()


def write_answer(folder: Path) -> None:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(folder / "model.onnx", settings)
    np.save(folder / "y.npy", session.run(None, {"x": np.load(folder / "x.npy")})[0])


def measure(graphc: Path, folder: Path, words: str) -> resource.struct_rusage:
    with subprocess.Popen([graphc, *words.split()], cwd=folder) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: graphc {words}")
    return usage


def compile_model(graphc: Path, folder: Path, precision: str) -> resource.struct_rusage:
    return measure(graphc, folder, f"compile model.onnx -o model.gcm --precision {precision}")


def check(graphc: Path, folder: Path, precision: str) -> resource.struct_rusage:
    """Runs the module, and returns what that took."""
    if not (folder / "y.npy").exists():
        apart(write_answer, folder)
    usage = measure(graphc, folder, "run model.gcm -i x=x.npy -o out.npz")
    got, want = np.load(folder / "out.npz")["y"], np.load(folder / "y.npy")
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    if not error <= TOLERANCE[precision]:
        sys.exit(f"The module's output is off by {error:.2g}")
    return usage


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def measure_memory(graphc: Path, gigabytes: float) -> Iterator[bool]:
    print_row("Model", "Weights", "Precision", "Peak memory", "Over the weights")
    print_row(*["---"] * 5)
    for title, (block, shape) in HEAVY.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            apart(large_graphs.write, folder, block, shape, size=int(gigabytes * 1e9))
            size = (folder / "weights.bin").stat().st_size / 1e9
            for precision in TOLERANCE:
                peak = compile_model(graphc, folder, precision).ru_maxrss * 1024 / 1e9
                check(graphc, folder, precision)
                print_row(
                    title, f"{size:.2f} GB", precision, f"{peak:.2f} GB", f"{peak / size:.2f}"
                )
                yield peak <= MOST_MEMORY * size


def measure_time(graphc: Path, counts: list[int]) -> Iterator[bool]:
    """Seconds of all cores together, which other work on the machine disturbs least."""
    print_row("Graph", *(f"{count:,} nodes" for count in counts), "Growth of a node's cost")
    print_row(*["---"] * (len(counts) + 2))
    for title, (block, shape) in LONG.items():
        times = []
        for count in counts:
            with tempfile.TemporaryDirectory() as scratch:
                large_graphs.write(Path(scratch), block, shape, nodes=count)
                usage = compile_model(graphc, Path(scratch), "f32")
                times.append(usage.ru_utime + usage.ru_stime)
                check(graphc, Path(scratch), "f32")
        growth = times[-1] / counts[-1] / (times[0] / counts[0])
        print_row(title, *(f"{seconds:.2f} s" for seconds in times), f"{growth:.2f}")
        yield growth <= MOST_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    parser.add_argument("--only", choices=["memory", "time"])
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--nodes", type=int, nargs="+", default=[1000, 3000, 10000])
    options = parser.parse_args()
    graphc, passed = options.graphc.resolve(), list[bool]()
    if options.only != "time":
        passed += measure_memory(graphc, options.gigabytes)
        print()
    if options.only != "memory":
        passed += measure_time(graphc, options.nodes)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
